// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/options.h"
#include "job/program.h"
#include "machine/process.h"
#include "rmap/client/core/servers.h"
#include "rmap/client/kernel/pages.h"
#include "rmap/preload/large.h"
#include "rmap/run/run.h"

#define EXIT_OWN 125
#define PRELOAD "../lib/tieremu/librmap-preload.so"
/* Below this, libc's own buffers would be remote, which it hands to the kernel unseen. */
#define MIN_SIZE_LEAST (64 * KIB)

struct launch {
	/* What the program is told. */
	struct path variables[10];
	char *pointers[11];
	int count;
	const struct run_stats *run_stats;
};

static void tell(struct launch *launch, const char *name, const char *value)
{
	launch->variables[launch->count] = path("%s=%s", name, value);
	launch->pointers[launch->count] = launch->variables[launch->count].s;
	launch->count++;
}

static int make_run_stats(struct launch *launch)
{
	int fd = memfd_create("rmap-stats", MFD_CLOEXEC);

	launch->run_stats =
		fd < 0 || ftruncate(fd, sizeof(*launch->run_stats))
			? MAP_FAILED
			: mmap(NULL, sizeof(*launch->run_stats), PROT_READ, MAP_SHARED, fd, 0);
	if (launch->run_stats == MAP_FAILED)
		return fail("cannot make memory for the counters: %m");
	tell(launch, RUN_STATS_VARIABLE, path("/proc/%d/fd/%d", getpid(), fd).s);
	return 0;
}

static int add_preload(struct launch *launch)
{
	const char *others = getenv("LD_PRELOAD");
	struct path library;

	if (!realpath(beside_program(PRELOAD).s, library.s))
		return fail("%s is missing; install tieremu again", beside_program(PRELOAD).s);
	if (strpbrk(library.s, " :"))
		return fail(
			"LD_PRELOAD cannot name '%s'; install where no name has a space or a colon",
			library.s);
	tell(launch, "LD_PRELOAD",
	     others && *others ? path("%s:%s", library.s, others).s : library.s);
	return 0;
}

/*
 * Ranks on one node copy straight from each other's memory, which with no privilege fails for a
 * chunk that is not local. This has Open MPI 4 and 5 go through shared buffers. UCX is left alone:
 * without that copy it takes TCP, over which MPICH 4.0 hangs as it ends.
 */
static void forbid_single_copy(void)
{
	setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "emulated", false);
	setenv("OMPI_MCA_smsc", "^cma,knem,xpmem", false);
}

/* Before the program starts, and not in its first large allocation. */
static int try_servers(struct rmap_run *run)
{
	for (int i = 0; i < run->settings.server_count; i++) {
		struct server server;
		int failed = server_greet(&server, &run->settings.servers[i], &run->settings);

		close(server.socket);
		if (failed)
			return -1;
		run->provider_used = server.provider;
	}
	if (pages_open() < 0)
		return -1;
	if (!pages_serve_kernel())
		forbid_single_copy();
	pages_close();
	return 0;
}

static int prepare(struct rmap_run *run, struct launch *launch, const char *servers,
		   const char *token_file)
{
	struct settings *settings = &run->settings;
	struct path folder = { "" };

	if (settings_parse_servers(settings, servers) || token_read(token_file, &settings->token) ||
	    try_servers(run) || add_preload(launch) || make_run_stats(launch))
		return -1;
	/* The program may change its folder. */
	if (token_file[0] != '/' && !getcwd(folder.s, sizeof(folder.s)))
		return fail("cannot name this folder: %m; give the whole path of --token-file");
	tell(launch, "RMAP_TOKEN_FILE",
	     path("%s%s%s", folder.s, *folder.s ? "/" : "", token_file).s);
	tell(launch, "RMAP_SERVERS", servers);
	tell(launch, "RMAP_LOCAL", path("%" PRIu64 "B", settings->local_bytes).s);
	tell(launch, "RMAP_CHUNK", path("%" PRIu64 "B", settings->chunk_bytes).s);
	tell(launch, "RMAP_TIMEOUT", path("%" PRIu64 "ns", settings->timeout_ns).s);
	tell(launch, "RMAP_SPREAD", settings->spread == RMAP_SPREAD_EVEN ? "even" : "capacity");
	tell(launch, MIN_SIZE_VARIABLE, path("%" PRIu64 "B", run->min_bytes).s);
	return 0;
}

static json_object *save(const struct rmap_run *run, struct folder *folder)
{
	json_object *result = rmap_run_to_json(run);

	folder_save(folder, result);
	return result;
}

static void follow(struct rmap_run *run, struct program *program, struct folder *folder,
		   const struct run_stats *run_stats, uint64_t start)
{
	for (uint64_t next = start; !run->finished;) {
		next = MAX(next + run->interval_ns, now_ns());
		run->finished = program_wait(program, next);
		if (run_stats->child_is_lost && !run->finished)
			kill(program->pid, SIGKILL);
		run->wall_ns = now_ns() - start;
		tally_run_stats(run, run_stats);
		tally_add_row(run, folder, run->wall_ns);
	}
	run->exit_status = run_stats->child_is_lost ? RMAP_EXIT_LOST : program->exit_status;
	run->high_water_bytes = program->high_water_bytes;
}

/* Returns the exit status. */
static int run_program_under(struct rmap_run *run, const struct launch *launch)
{
	struct program program = { 0 };
	struct folder folder;
	json_object *result OWNED_JSON = NULL;
	uint64_t start;
	int status;

	if (folder_create(&folder, run->out, false) ||
	    program_fork(&program, run->command, launch->pointers)) {
		folder_discard(&folder);
		return report_error(EXIT_OWN);
	}
	run->started_at = time(NULL);
	json_object_put(save(run, &folder));
	start = now_ns();
	status = program_open_gate(&program, run->command[0]);
	if (status) {
		program_release(&program);
		folder_discard(&folder);
		return report_error(status);
	}
	follow(run, &program, &folder, launch->run_stats, start);
	result = save(run, &folder);
	signal(SIGPIPE, SIG_IGN);
	rmap_run_summarize(run, result);
	status = folder_close(&folder, false) ? report_error(run->exit_status ?: EXIT_OWN)
					      : run->exit_status;
	program_release(&program);
	return status;
}

static int check(struct rmap_run *run, bool has_own_flags)
{
	static struct path rank_folder;

	if (!run->command[0] || !run->settings.local_bytes)
		return fail("give a budget and a program, as in 'rmap-run --local 1G -- ./app'");
	if (run->min_bytes < MIN_SIZE_LEAST)
		return fail("--min-size is under 64K, where libc's own buffers are; give more");
	if (run->interval_ns < 10 * NS_PER_MS)
		return fail("--interval is under 10ms; give more");
	if (run->servers && !run->token_file)
		return fail("--servers needs --token-file; give the file that they were given");
	if (run->servers && has_own_flags)
		return fail(
			"--provider and --server-size are for a server of rmap-run's own; leave them out");
	if (!run->servers && run->token_file)
		return fail("--token-file is for --servers; give those, or leave it out");
	run->rank = rank_of_self();
	run->out = folder_of_rank(&run->rank, run->out, &rank_folder);
	return settings_check_chunk(run->settings.chunk_bytes, run->settings.local_bytes) ||
	       settings_check_timeout(run->settings.timeout_ns) ||
	       (run->out && result_check_folder(run->out));
}

static int read_flags(struct rmap_run *run, int argc, char **argv)
{
	struct settings *settings = &run->settings;
	bool has_own_flags = false;
	int spread = 0, first;
	const struct flag flags[] = {
		FLAG("local", "SIZE", flag_size, &settings->local_bytes,
		     "how much of the large allocations may be local, in each process"),
		FLAG("min-size", "SIZE", flag_size, &run->min_bytes,
		     "the least that makes an allocation large (default 64M)"),
		FLAG("chunk", "SIZE", flag_size, &settings->chunk_bytes,
		     "what is fetched at a time: a power of two from 4K to 2M (default 64K)"),
		FLAG("servers", "LIST", flag_text, &run->servers,
		     "HOST:PORT,...; without it, one is started on loopback"),
		FLAG("token-file", "FILE", flag_text, &run->token_file, "the servers' token"),
		FLAG("spread", "even|capacity", flag_choice, &spread,
		     "how chunks are shared among the servers (default even)"),
		FLAG("timeout", "TIME", flag_time, &settings->timeout_ns,
		     "end the program once a server has been silent so long (default 10s)"),
		FLAG("provider", "NAME", flag_text, &run->provider,
		     "libfabric's provider, for its own server (default shm)",
		     .given = &has_own_flags),
		FLAG("server-size", "SIZE", flag_size, &run->server_bytes,
		     "the size of its own server (default: this machine's memory)",
		     .given = &has_own_flags),
		FLAG("out", "DIR", flag_text, &run->out,
		     "leave a result folder, for 'tieremu report'"),
		FLAG("interval", "TIME", flag_time, &run->interval_ns,
		     "the time between its rows (default 500ms)"),
		FLAG("json", NULL, flag_switch, &run->as_json, "print the summary as JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"rmap-run", "--local SIZE [FLAGS] -- CMD...",
		"Runs a program with its large allocations on memory servers. It needs no root and no module.",
		flags, OPERANDS_COMMAND
	};

	first = parse_flags(&usage, argc, argv);
	if (first < 0)
		return -1;
	settings->spread = RMAP_SPREAD_EVEN + spread;
	run->command = argv + first;
	return check(run, has_own_flags);
}

int main(int argc, char **argv)
{
	struct rmap_run run = {
		.settings = { .chunk_bytes = CHUNK_DEFAULT_BYTES,
			      .timeout_ns = TIMEOUT_DEFAULT_NS },
		.min_bytes = 64 * MIB,
		.interval_ns = 500 * NS_PER_MS,
		.provider = "shm",
	};
	static struct launch launch;
	struct wire_text address;
	struct path token_file;
	pid_t server = 0;
	int status;

	run.server_bytes = sysconf(_SC_PHYS_PAGES) * PAGE_BYTES;
	/* After a change of user, the program could not open the token and the counters in /proc.
	 */
	if (drop_sudo(true) || prctl(PR_SET_DUMPABLE, 1) || read_flags(&run, argc, argv) ||
	    (!run.servers && (server = own_server_start(&run, &address, &token_file)) < 0))
		return report_error(EXIT_OWN);
	status = prepare(&run, &launch, run.servers ?: address.s, run.token_file ?: token_file.s)
			 ? report_error(EXIT_OWN)
			 : run_program_under(&run, &launch);
	if (server)
		own_server_stop(server);
	return status;
}
