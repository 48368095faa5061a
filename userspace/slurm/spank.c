// SPDX-License-Identifier: GPL-2.0
/*
 * The SPANK plugin. It carries --tier-* from sbatch and srun to the node, where `tieremu
 * slurm-step` judges the request and holds the step's job.
 *
 * Slurm may drain a node when a hook fails in slurmstepd, so none does: a step that is refused
 * starts, and its tasks end at once with the reason.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "helper/step_protocol.h"

SPANK_PLUGIN(tieremu, 1)

#define VALUE_MAX 64
#define SETTINGS_MAX 16
/* Half of Slurm's default UnkillableStepTimeout. */
#define END_TIMEOUT_MS 30000

enum option {
	LOCAL,
	LATENCY,
	FOOTPRINT,
	OPTIONS
};

/* Shared with the tasks, which are forked before there is one. */
struct verdict {
	bool admitted;
	char words[4 * ERROR_MAX];
};

static int take_option(int option, const char *value, int remote);

static struct spank_option options[OPTIONS] = {
	[LOCAL] = { "tier-local", "SIZE|PCT%|max",
		    "Cap each step's local memory on a node; the rest is remote.", 1, LOCAL,
		    take_option },
	[LATENCY] = { "tier-latency", "[+]TIME",
		      "The latency of remote memory: +200ns is added, 350ns is the total.", 1,
		      LATENCY, take_option },
	[FOOTPRINT] = { "tier-footprint", "SIZE", "What a percentage of --tier-local is of.", 1,
			FOOTPRINT, take_option },
};

/* As the command takes them. A value that is too long stays too long. */
static char request[OPTIONS][VALUE_MAX + 32];
static bool requested;
static struct verdict *verdict;
/* The server holds the job until our end is shut. */
static int ends[2] = { -1, -1 };
static uint32_t forked_tasks, running_tasks;

static int check_value(enum option option, const char *value)
{
	uint64_t number;
	double percent;

	if (strlen(value) > VALUE_MAX)
		return fail("the value is longer than %d characters; shorten it", VALUE_MAX);
	if (option == LATENCY)
		return parse_time(value + (*value == '+'), &number);
	if (option == LOCAL && strcasecmp(value, "max") == 0)
		return 0;
	if (option == LOCAL && strchr(value, '%'))
		return parse_percent(value, &percent);
	return parse_size(value, &number);
}

static int take_option(int option, const char *value, int remote)
{
	value = value ?: "";
	if (check_value(option, value)) {
		if (!remote) {
			slurm_error("--%s: %s", options[option].name, last_error());
			return -1;
		}
		/* The command refuses it. Cut short, it might not. */
		value = strlen(value) > VALUE_MAX ? "(too long)" : value;
	}
	snprintf(request[option], sizeof(request[option]), "--%s=%s", options[option].name, value);
	requested = true;
	return 0;
}

int slurm_spank_init(spank_t spank, int count, char **settings)
{
	(void)count, (void)settings;
	for (int i = 0; i < OPTIONS; i++)
		spank_option_register(spank, &options[i]);
	return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int count, char **settings)
{
	(void)count, (void)settings;
	if (spank_remote(spank) != 1 || !requested)
		return 0;
	verdict = mmap(NULL, sizeof(*verdict), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	/* Made here, since under contain_spank the later hooks run in short-lived children. */
	if (verdict == MAP_FAILED || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		verdict = NULL;
	return 0;
}

/* A command line under construction. A word that could not be made ends it early. */
struct words {
	char *list[SETTINGS_MAX + OPTIONS + 8];
	int count;
	bool incomplete;
};

#define add_word(words, ...)    \
	((words)->incomplete |= \
	 asprintf(&(words)->list[(words)->count], __VA_ARGS__) < 0 || !++(words)->count)

/* The command is the one of the plugin's own tree: lib/tieremu/spank_tieremu.so and bin/tieremu. */
static void add_command(struct words *words)
{
	Dl_info self = { .dli_fname = "" };
	const char *slash;
	char real[PATH_MAX] = "";

	dladdr(options, &self);
	slash = realpath(self.dli_fname, real) ? strrchr(real, '/') : real;
	add_word(words, "%.*s/../../bin/tieremu", (int)(slash - real), real);
	add_word(words, STEP_VERB);
}

static void add_step(struct words *words, spank_t spank)
{
	uint32_t job = 0, step = 0;
	uid_t user = -1;
	pid_t task = 0;

	spank_get_item(spank, S_JOB_ID, &job);
	spank_get_item(spank, S_JOB_STEPID, &step);
	spank_get_item(spank, S_JOB_UID, &user);
	spank_get_item(spank, S_TASK_PID, &task);
	if (step == SLURM_BATCH_SCRIPT || step == SLURM_INTERACTIVE_STEP)
		add_word(words, "--name=slurm-%u.%s", job,
			 step == SLURM_BATCH_SCRIPT ? "batch" : "interactive");
	else
		add_word(words, "--name=slurm-%u.%u", job, step);
	add_word(words, "--user=%u", user);
	add_word(words, "--pid=%d", task);
	add_word(words, "--tasks=%u", forked_tasks);
}

/* Nothing of the user's environment, nor of slurmstepd's, reaches it. Returns its pid, or -1. */
static pid_t spawn(char **argv, int input, int output)
{
	char *environment[] = { "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
				NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, "/");
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSID);
	errno = posix_spawn(&pid, argv[0], &actions, &attributes, argv, environment);
	if (errno)
		pid = fail("cannot start %s: %m", argv[0]);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

/* It ends when it has judged, and leaves a child that holds the job. */
static int ask_server(char **argv)
{
	int output = memfd_create("tieremu", MFD_CLOEXEC), status = -1;
	pid_t pid;

	if (output < 0)
		return fail("cannot make a file in memory: %m");
	pid = spawn(argv, ends[1], output);
	close(ends[1]);
	if (pid > 0) {
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
		verdict->admitted = status == 0;
		if (pread(output, verdict->words, sizeof(verdict->words) - 1, 0) <= 0 && status)
			pid = fail("%s died", argv[0]);
	}
	close(output);
	return pid < 0 ? -1 : 0;
}

static int begin_step(spank_t spank, int count, char **settings)
{
	struct words words = { 0 };
	int result;

	if (count > SETTINGS_MAX)
		return fail("plugstack.conf has over %d settings for the plugin", SETTINGS_MAX);
	add_command(&words);
	for (int i = 0; i < count; i++)
		add_word(&words, "--%s", settings[i]);
	add_step(&words, spank);
	for (int i = 0; i < OPTIONS; i++)
		if (request[i][0])
			add_word(&words, "%s", request[i]);
	result = words.incomplete ? fail("out of memory") : ask_server(words.list);
	while (words.count)
		free(words.list[--words.count]);
	return result;
}

/*
 * With the last task, all are in their cgroups and bound to their CPUs, and none has been let go.
 */
int slurm_spank_task_post_fork(spank_t spank, int count, char **settings)
{
	uint32_t tasks = 0;
	int task;

	if (!verdict || spank_get_item(spank, S_TASK_ID, &task) != ESPANK_SUCCESS)
		return 0;
	spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &tasks);
	running_tasks = ++forked_tasks;
	if (forked_tasks != tasks)
		return 0;
	if (begin_step(spank, count, settings))
		snprintf(verdict->words, sizeof(verdict->words), "tieremu: %s; tell your admin\n",
			 last_error());
	if (!verdict->admitted)
		slurm_info("%s", printable(verdict->words).s);
	return 0;
}

/* It does not return a failure, which Slurm would ignore if the plugin is listed as optional. */
int slurm_spank_task_init(spank_t spank, int count, char **settings)
{
	bool admitted = verdict && verdict->admitted;
	int task = 0;

	(void)count, (void)settings;
	if (!requested)
		return 0;
	spank_get_item(spank, S_TASK_ID, &task);
	if (!task && verdict && (admitted || verdict->words[0]))
		dprintf(STDERR_FILENO, "%s", verdict->words);
	else if (!task)
		dprintf(STDERR_FILENO, "tieremu: the plugin could not start; tell your admin\n");
	if (!admitted)
		_exit(STEP_REFUSED);
	return 0;
}

static void end_step(void)
{
	struct pollfd gone = { .fd = ends[0], .events = POLLIN };

	if (ends[0] < 0 || !verdict->admitted)
		return;
	shutdown(ends[0], SHUT_WR);
	if (TEMP_FAILURE_RETRY(poll(&gone, 1, END_TIMEOUT_MS)) <= 0)
		slurm_info("tieremu: the step's job has not ended yet, and goes on ending");
	close(ends[0]);
	ends[0] = -1;
}

/* Slurm removes the step's cgroups next, which it cannot while a run has one among them. */
int slurm_spank_task_exit(spank_t spank, int count, char **settings)
{
	(void)spank, (void)count, (void)settings;
	if (running_tasks && !--running_tasks)
		end_step();
	return 0;
}

int slurm_spank_exit(spank_t spank, int count, char **settings)
{
	(void)spank, (void)count, (void)settings;
	end_step();
	return 0;
}
