// SPDX-License-Identifier: MIT
/*
 * The perf_event path for real, on breakpoints and software events. The program that they follow
 * is this one, started again with an argument.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/units.h"
#include "counters/tally.h"
#include "machine/perf.h"
#include "scratch.h"

#define BASE 0x10000000
#define PAGE 4096
#define PAGES 8192
#define NOBODY 65534
#define MAX_FD 256

#define WATCH(address) "type = breakpoint\nbp_type = write\nlength = 8\naddress = " #address "\n"
#define WORD_0 WATCH(0x10000000)
#define WORD_1 WATCH(0x10000008)
#define WORD_2 WATCH(0x10000010)
#define FAULTS "type = software\nconfig = 2\n"
#define LINES "[local_lines]\n" WORD_0 "[remote_lines]\n" WORD_1

static volatile uint64_t *const words = (uint64_t *)BASE;
static struct plan plan;
static struct sampled_access accesses[PAGES];

static void *poke(void *times)
{
	for (uintptr_t i = 0; i < (uintptr_t)times; i++) {
		for (int n = 0; n < 6; n++)
			words[0] = i;
		words[1] = i;
		words[1] = i;
		words[2] = i;
	}
	return NULL;
}

static void map_words(void)
{
	if (mmap((void *)BASE, PAGES * PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		_exit(EXIT_FAILURE);
	madvise((void *)BASE, PAGES * PAGE, MADV_NOHUGEPAGE);
}

static int allowed_cpu(pid_t pid, bool last)
{
	struct idset cpus = { 0 };
	int chosen = -1;

	sched_getaffinity(pid, sizeof(cpus), (cpu_set_t *)&cpus);
	idset_for_each(cpu, &cpus)
		if (last || chosen < 0)
			chosen = cpu;
	return chosen;
}

static void move_to(int cpu)
{
	struct idset cpus = { 0 };

	idset_add(&cpus, cpu);
	sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus);
}

/* 10 pokes by itself, 20 by a thread and 70 by a child; so 600, 200 and 100 writes to the words. */
static void family(void)
{
	pthread_t thread;

	poke((void *)10);
	pthread_create(&thread, NULL, poke, (void *)20);
	pthread_join(thread, NULL);
	if (fork() == 0)
		poke((void *)70);
	else
		wait(NULL);
}

static void act(const char *script)
{
	map_words();
	if (strcmp(script, "family") == 0) {
		family();
	} else if (strcmp(script, "pause") == 0) {
		poke((void *)10);
		raise(SIGSTOP);
		poke((void *)30);
	} else if (strcmp(script, "hop") == 0) {
		move_to(allowed_cpu(getppid(), false));
		poke((void *)10);
		move_to(allowed_cpu(getppid(), true));
		for (int i = 0; i < 30; i++)
			words[0] = words[1] = i;
	} else {
		move_to(allowed_cpu(getppid(), false));
		for (long page = 0; page < (strcmp(script, "flood") == 0 ? PAGES : 100); page++)
			words[page * PAGE / sizeof(*words) + 3] = 1;
	}
	_exit(EXIT_SUCCESS);
}

static bool stops(pid_t pid)
{
	int status;

	return waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status);
}

/* It pokes between the gate and its exec, which must not count. */
static pid_t start_gated(const char *script)
{
	pid_t pid = fork();

	if (pid == 0) {
		raise(SIGSTOP);
		map_words();
		poke((void *)5);
		execl("/proc/self/exe", "program", script, NULL);
		_exit(EXIT_FAILURE);
	}
	CHECK(stops(pid));
	return pid;
}

static void run_to_end(pid_t pid)
{
	int status = -1;

	kill(pid, SIGCONT);
	CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

static void make_plan(unsigned int parts, const char *text)
{
	plan_free(&plan);
	put("mine.ini", text);
	CHECK(!plan_make(&plan, parts, "mine.ini", NULL));
}

static void *or_bail(void *opened)
{
	if (!opened) {
		printf("Bail out! %s\n", last_error());
		exit(EXIT_FAILURE);
	}
	return opened;
}

static struct traffic next_interval(struct counters *counters)
{
	struct counts *counts = counts_new(&plan);
	struct traffic traffic;

	counters_read(counters);
	counts_add(counts, counters, 1, NS_PER_MS);
	traffic = counts_traffic(counts);
	counts_free(counts);
	return traffic;
}

static void threads_and_children_count_from_the_exec_on(void)
{
	pid_t pid = start_gated("family");
	struct counters *counters;
	struct traffic traffic;

	make_plan(PART(TRAFFIC), LINES "[flops_8]\n" WORD_2);
	counters = or_bail(counters_open(&plan, 0, pid));
	run_to_end(pid);
	traffic = next_interval(counters);
	CHECK(traffic.local_bytes == 600 * 64 && traffic.remote_bytes == 200 * 64);
	CHECK(traffic.flops == 100 * 8 && !traffic.scaled);
	CHECK(next_interval(counters).local_bytes == 0);
	counters_close(counters);
}

static void a_reading_gives_what_came_since_the_one_before(void)
{
	pid_t pid = start_gated("pause");
	struct counters *counters;

	make_plan(PART(TRAFFIC), LINES);
	counters = or_bail(counters_open(&plan, 0, pid));
	kill(pid, SIGCONT);
	CHECK(stops(pid) && next_interval(counters).remote_bytes == 20 * 64);
	run_to_end(pid);
	CHECK(next_interval(counters).remote_bytes == 60 * 64);
	counters_close(counters);
}

/* Stands for a PMU with no counter free: the event stops, and the program runs on. */
static void an_event_that_does_not_run_is_unknown_and_not_zero(void)
{
	pid_t pid = start_gated("pause");
	struct counters *counters;
	struct traffic traffic;
	uint64_t id;
	int fd = 0;

	make_plan(PART(TRAFFIC), LINES);
	counters = or_bail(counters_open(&plan, 0, pid));
	kill(pid, SIGCONT);
	CHECK(stops(pid) && next_interval(counters).local_bytes == 60 * 64);
	while (fd < MAX_FD && ioctl(fd, PERF_EVENT_IOC_ID, &id))
		fd++;
	CHECK(!ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	run_to_end(pid);
	traffic = next_interval(counters);
	CHECK(isnan(traffic.local_bytes) && has(traffic.bytes_reason, "no counter"));
	CHECK(traffic.remote_bytes == 60 * 64);
	counters_close(counters);
}

static double camat_of(json_object *camat, int cpu)
{
	json_object *cores = json_get(camat, "cores");

	for (size_t i = 0; i < json_object_array_length(cores); i++)
		if (json_get_double(json_object_array_get_idx(cores, i), "cpu") == cpu)
			return json_get_double(json_object_array_get_idx(cores, i),
					       "l1_camat_cycles");
	return NAN;
}

static void each_cpu_counts_what_ran_on_it(void)
{
	json_object *camat = json_object_new_object();
	pid_t pid = start_gated("hop");
	struct counters *counters;
	struct counts *counts;
	int first = allowed_cpu(0, false), last = allowed_cpu(0, true);

	make_plan(PART(CAMAT),
		  "[l1_active_cycles]\n" WORD_0 "[loads]\n" WORD_1 "[stores]\n" WORD_2);
	counters = or_bail(counters_open(&plan, 0, pid));
	counts = counts_new(&plan);
	run_to_end(pid);
	counters_read(counters);
	counts_add(counts, counters, 1, NS_PER_S);
	counts_camat_to_json(counts, camat);
	/* 60 / (20 + 10) on the first, and 30 / 30 on the last; 90 / 60 if they are one. */
	CHECK(camat_of(camat, first) == (first == last ? 1.5 : 2));
	CHECK(camat_of(camat, last) == (first == last ? 1.5 : 1));
	CHECK(json_get_double(camat, "l1_camat_lower_cycles") == (first == last ? 1.5 : 1));
	CHECK(json_get_double(camat, "l1_camat_upper_cycles") == 1.5);
	CHECK(has(json_get_text(camat, "basis"), "counted"));
	json_object_put(camat);
	counts_free(counts);
	counters_close(counters);
}

static void a_pass_with_no_events_still_adds_up_its_time(void)
{
	struct counters *counters;
	struct counts *counts;

	make_plan(PART(FOOTPRINT), LINES);
	counters = or_bail(counters_open(&plan, 0, 0));
	counts = counts_new(&plan);
	counters_read(counters);
	counts_add(counts, counters, 1, 300);
	counts_add(counts, counters, 0.5, 400);
	CHECK(counts->passes[0].wall_ns == 700 && isnan(counts_traffic(counts).local_bytes));
	counts_free(counts);
	counters_close(counters);
}

/* Reads a few at a time. */
static size_t sample(const char *script, const char *event, pid_t *pid, uint64_t *lost)
{
	struct sampler *sampler;
	size_t count = 0, more;

	*pid = start_gated(script);
	make_plan(PART(HEAT), path("[sample]\n%s", event).s);
	sampler = or_bail(sampler_open(&plan, *pid));
	CHECK(has(sampler_starved(sampler), "no counter"));
	run_to_end(*pid);
	while (count + 7 <= PAGES && (more = sampler_read(sampler, accesses + count, 7)))
		count += more;
	*lost = sampler_lost(sampler);
	CHECK(!sampler_starved(sampler));
	sampler_close(sampler);
	return count;
}

static void samples_of_threads_and_children_name_their_process(void)
{
	uint64_t start = now_ns(), lost;
	size_t own = 0;
	pid_t pid;

	CHECK(sample("family", WORD_2 "period = 1\n", &pid, &lost) == 100 && !lost);
	for (int i = 0; i < 100; i++) {
		CHECK(accesses[i].address == BASE + 16 && accesses[i].period == 1);
		CHECK(accesses[i].ns > start && accesses[i].ns < now_ns());
		own += accesses[i].pid == pid;
	}
	CHECK(own == 10 + 20);
}

/* The accesses that the samples within the program's pages stand for. */
static uint64_t weight_in_pages(size_t count)
{
	uint64_t weight = 0;

	for (size_t i = 0; i < count; i++) {
		if (accesses[i].address - BASE >= PAGES * PAGE)
			continue;
		CHECK(accesses[i].address % PAGE == 3 * sizeof(*words));
		weight += accesses[i].period;
	}
	return weight;
}

static void page_faults_carry_their_address_and_period(void)
{
	uint64_t lost;
	pid_t pid;

	CHECK(weight_in_pages(sample("touch", FAULTS "period = 1\n", &pid, &lost)) == 100);
	/* The sanitizer's own faults fall among them, and may take the turn of some. */
	CHECK(weight_in_pages(sample("flood", FAULTS "period = 7\n", &pid, &lost)) > PAGES / 2);
	CHECK(accesses[0].period == 7 && !lost);
	CHECK(sample("flood", FAULTS, &pid, &lost) && accesses[0].period && accesses[0].pid == pid);
}

static void samples_that_find_the_ring_full_are_counted_as_lost(void)
{
	uint64_t lost, kept;
	pid_t pid;

	kept = weight_in_pages(sample("flood", FAULTS "period = 1\n", &pid, &lost));
	CHECK(kept && kept < PAGES && kept + lost >= PAGES);
}

static void many_events_fit_and_leave_the_limit_on_files_alone(void)
{
	struct counters *counters[20];
	struct rlimit old, now;

	getrlimit(RLIMIT_NOFILE, &old);
	make_plan(PART(TRAFFIC), "[local_lines]\n" FAULTS "[remote_lines]\n" FAULTS);
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, old.rlim_max }));
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		counters[i] = or_bail(counters_open(&plan, 0, 0));
	CHECK(!getrlimit(RLIMIT_NOFILE, &now) && now.rlim_cur == 32);
	put("room.txt", "for one more");
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		counters_close(counters[i]);
	setrlimit(RLIMIT_NOFILE, &old);
}

static void a_program_that_is_gone_is_an_error(void)
{
	pid_t pid = start_gated("touch");

	run_to_end(pid);
	make_plan(PART(TRAFFIC) | PART(HEAT), LINES "[sample]\n" FAULTS);
	CHECK(!counters_open(&plan, 0, pid) && has(last_error(), "No such process"));
	CHECK(!sampler_open(&plan, pid) && has(last_error(), "[sample]"));
}

/* Comes last, since this process can open no event after it. */
static void a_refusal_names_perf_event_paranoid(void)
{
	struct sock_filter refuse[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		     &(struct sock_fprog){ ARRAY_SIZE(refuse), refuse }));
	put("proc/sys/kernel/perf_event_paranoid", "3\n");
	make_plan(PART(TRAFFIC) | PART(HEAT), LINES "[sample]\n" FAULTS);
	CHECK(has(plan.lacking[PART_TRAFFIC].s, "perf_event_paranoid=3 forbids"));
	CHECK(has(plan.lacking[PART_HEAT].s, "sysctl kernel.perf_event_paranoid=2"));

	put("proc/sys/kernel/perf_event_paranoid", "2\n");
	put("." PMU_FOLDER "/ibs_op/type", "11\n");
	make_plan(PART(TRAFFIC) | PART(HEAT), LINES "[sample]\npmu = ibs_op\nconfig = 0\n");
	CHECK(has(plan.lacking[PART_TRAFFIC].s, "seccomp"));
	CHECK(has(plan.lacking[PART_HEAT].s, "sysctl kernel.perf_event_paranoid=1"));
}

/* Root would not show that a user needs no more than perf_event_paranoid 2. */
static void give_up_root(void)
{
	char level[16];

	if (!geteuid() &&
	    !read_text("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level)) &&
	    strtol(level, NULL, 10) <= 2 && !setuid(NOBODY))
		prctl(PR_SET_DUMPABLE, 1);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		act(argv[1]);
	give_up_root();
	scratch_enter();
	RUN(threads_and_children_count_from_the_exec_on);
	RUN(a_reading_gives_what_came_since_the_one_before);
	RUN(an_event_that_does_not_run_is_unknown_and_not_zero);
	RUN(each_cpu_counts_what_ran_on_it);
	RUN(a_pass_with_no_events_still_adds_up_its_time);
	RUN(samples_of_threads_and_children_name_their_process);
	RUN(page_faults_carry_their_address_and_period);
	RUN(samples_that_find_the_ring_full_are_counted_as_lost);
	RUN(many_events_fit_and_leave_the_limit_on_files_alone);
	RUN(a_program_that_is_gone_is_an_error);
	RUN(a_refusal_names_perf_event_paranoid);
	plan_free(&plan);
	remove_tree(scratch);
	return finish();
}
