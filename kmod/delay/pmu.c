// SPDX-License-Identifier: GPL-2.0
/*
 * The sensor that reads performance counters. The events come from userspace as raw attributes, so
 * this knows no CPU. They are pinned on the jobs' CPUs alone, and are read at each context switch,
 * so a thread is charged only its own.
 *
 * A CPU's counters and their users change under job_mutex with the hotplug lock read, or in that
 * CPU's hotplug callbacks. It reads them with interrupts off, which their release waits for.
 */
#include <linux/cpu.h>
#include <linux/perf_event.h>

#include "delay/delay.h"
#include "formula.h"

static const char *const role_names[NR_PMU_ROLES] = { PMU_ROLE_NAMES };

struct event_codes {
	u32 type;
	u32 bp_type;
	u64 config;
	u64 config1;
	u64 config2;
};

/* Changed under job_mutex, and only with no users. */
static struct event_codes codes[NR_PMU_ROLES];
static unsigned long roles;
static struct formula formula;

static unsigned int users;
static int hotplug_state;

struct counters {
	/* NULL where the event could not be made. */
	struct perf_event *events[NR_PMU_ROLES];
	/* At the last reading. */
	u64 values[NR_PMU_ROLES];
	u64 read_ns;
	bool active;
	/* The jobs that have taken this CPU's. */
	unsigned int users;
};

static DEFINE_PER_CPU(struct counters, cpu_counters);

/* A thread's, since its last reading. */
struct pmu_counts {
	u64 events[NR_PMU_ROLES];
	/* The time that they cover. */
	u64 ns;
	/* A counter was off for some of it. */
	bool broken;
	/* Exposed time that came to no whole wait. */
	u64 spare_ns;
};

struct pmu_job {
	bool is_user;
	/* Where it has taken the counters. */
	cpumask_t cpus;
};

extern struct mechanism_ops pmu_ops;
static struct sensor_ops pmu_sensor;

/* Other kinds patch the kernel when they are made, which would deadlock in a hotplug callback. */
static bool is_counter(const struct event_codes *event)
{
	return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_RAW ||
	       event->type == PERF_TYPE_BREAKPOINT ||
	       (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* Takes entries of "ROLE TYPE CONFIG CONFIG1 CONFIG2 BP_TYPE", in hex, one a line; or none. */
static int pmu_set_events(char *text)
{
	struct event_codes next[NR_PMU_ROLES] = {};
	unsigned long given = 0;
	char *line;

	if (users)
		return refuse(EBUSY, "a job is using pmu_events; remove it first\n");
	while ((line = strsep(&text, "\n"))) {
		struct event_codes *event;
		char more;
		int role;

		line = strim(line);
		if (!*line)
			continue;
		role = match_string(role_names, NR_PMU_ROLES, strsep(&line, " "));
		event = &next[max(role, 0)];
		if (role < 0 || !line || __test_and_set_bit(role, &given) ||
		    sscanf(line, "%x %llx %llx %llx %x %c", &event->type, &event->config,
			   &event->config1, &event->config2, &event->bp_type, &more) != 5)
			return refuse(
				EINVAL,
				"pmu_events takes a line of ROLE TYPE CONFIG CONFIG1 CONFIG2 BP_TYPE, in hex, for each role\n");
		if (!is_counter(event))
			return refuse(
				EINVAL,
				"pmu_events takes hardware, raw and breakpoint events, and the CPU clock\n");
	}
	if (given && !formula_can_sense(given))
		return refuse(
			EINVAL,
			"pmu_events needs remote; or stall or l1_stall, with cycles and either remote and local or lines and local_lines\n");
	memcpy(codes, next, sizeof(codes));
	WRITE_ONCE(roles, given);
	return 0;
}

static ssize_t pmu_show_events(char *page)
{
	char *end = page;
	int role;

	for_each_set_bit(role, &roles, NR_PMU_ROLES)
		end += sprintf(end, "%s %x %llx %llx %llx %x\n", role_names[role], codes[role].type,
			       codes[role].config, codes[role].config1, codes[role].config2,
			       codes[role].bp_type);
	return end - page;
}

static int pmu_set_formula(char *text)
{
	struct formula next;
	char more;

	if (users)
		return refuse(EBUSY, "a job is using pmu_formula; remove it first\n");
	if (sscanf(text, "%5u %5u %5u %5u %c", &next.demand_hidden_ns, &next.stream_hidden_ns,
		   &next.load_hidden_ns, &next.lines_in_flight, &more) != 4 ||
	    max3(next.demand_hidden_ns, next.stream_hidden_ns, next.load_hidden_ns) >
		    MAX_HIDDEN_NS ||
	    next.lines_in_flight > MAX_IN_FLIGHT)
		return refuse(
			EINVAL,
			"pmu_formula takes three times of up to %d ns, and up to %d lines in flight\n",
			MAX_HIDDEN_NS, MAX_IN_FLIGHT);
	formula = next;
	return 0;
}

static ssize_t pmu_show_formula(char *page)
{
	return sprintf(page, "%u %u %u %u\n", formula.demand_hidden_ns, formula.stream_hidden_ns,
		       formula.load_hidden_ns, formula.lines_in_flight);
}

TEXT_FILE(pmu_events, pmu_show_events, pmu_set_events);
TEXT_FILE(pmu_formula, pmu_show_formula, pmu_set_formula);

static int check_roles(const struct job_settings *settings)
{
	unsigned long local = PMU_ROLE(LOCAL) | (roles & PMU_STALLS ? PMU_ROLE(LOCAL_LINES) : 0);

	if (settings->charge_local && !(roles & local))
		return refuse(EINVAL, "no pmu event counts the local tier; use pagetable\n");
	return 0;
}

static bool pmu_has_events(void)
{
	return READ_ONCE(roles);
}

static int start_counters(unsigned int cpu)
{
	int role;

	if (!per_cpu(cpu_counters, cpu).users)
		return 0;
	for_each_set_bit(role, &roles, NR_PMU_ROLES) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = codes[role].type,
			.config = codes[role].config,
			.config1 = codes[role].config1,
			.config2 = codes[role].config2,
			.bp_type = codes[role].bp_type,
			.pinned = 1,
			/* Cycles only turn stalls into time, so they count whenever time passes. */
			.exclude_kernel = role != PMU_CYCLES,
		};
		struct perf_event *event =
			perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

		/* A CPU must come online all the same; the page tables stand in on it. */
		if (IS_ERR(event))
			pr_notice_ratelimited("no %s counter on CPU %u (error %ld)\n",
					      role_names[role], cpu, PTR_ERR(event));
		else
			/* Pairs with the READ_ONCE() in counting_event(). */
			smp_store_release(&per_cpu(cpu_counters, cpu).events[role], event);
	}
	return 0;
}

static int stop_counters(unsigned int cpu)
{
	int role;

	for (role = 0; role < NR_PMU_ROLES; role++) {
		struct perf_event *event = xchg(&per_cpu(cpu_counters, cpu).events[role], NULL);

		if (event)
			perf_event_release_kernel(event);
	}
	return 0;
}

static int become_user(struct pmu_job *state)
{
	if (!users) {
		hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "tieremu/pmu:online",
							  start_counters, stop_counters);
		if (hotplug_state < 0)
			return hotplug_state;
	}
	users++;
	state->is_user = true;
	return 0;
}

/* Those of its cpuset, which may have grown. Others on the machine keep theirs. */
static int take_counters(struct job *job)
{
	struct pmu_job *state = job_state(job, &pmu_ops);
	cpumask_var_t cpus;
	int error, cpu;

	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	error = job_read_cpus(job, cpus) ?: state->is_user ? 0 : become_user(state);
	if (!error) {
		cpus_read_lock();
		for_each_cpu_and(cpu, cpus, cpu_possible_mask)
			if (!cpumask_test_and_set_cpu(cpu, &state->cpus) &&
			    !per_cpu(cpu_counters, cpu).users++ && cpu_online(cpu))
				start_counters(cpu);
		cpus_read_unlock();
	}
	free_cpumask_var(cpus);
	return error;
}

static void release_counters(struct job *job)
{
	struct pmu_job *state = job_state(job, &pmu_ops);
	int cpu;

	cpus_read_lock();
	for_each_cpu(cpu, &state->cpus)
		if (!--per_cpu(cpu_counters, cpu).users)
			stop_counters(cpu);
	cpus_read_unlock();
	if (state->is_user && !--users)
		cpuhp_remove_state_nocalls(hotplug_state);
	memset(state, 0, sizeof(*state));
}

/* NULL for a pinned event that found no counter: it is inactive, and that is not a zero. */
static struct perf_event *counting_event(const struct counters *counters, int role)
{
	struct perf_event *event = READ_ONCE(counters->events[role]);

	return event && event->state == PERF_EVENT_STATE_ACTIVE &&
			       event->oncpu == smp_processor_id()
		       ? event
		       : NULL;
}

/*
 * Adds what this CPU has counted since the last call to @counts, or drops it if that is NULL. Call
 * with interrupts off.
 */
static void pmu_collect(struct pmu_counts *counts, u64 now)
{
	struct counters *counters = this_cpu_ptr(&cpu_counters);
	bool active = roles;
	int role;

	for_each_set_bit(role, &roles, NR_PMU_ROLES) {
		struct perf_event *event = counting_event(counters, role);
		u64 value;

		if (!event) {
			active = false;
			continue;
		}
		event->pmu->read(event);
		value = local64_read(&event->count);
		if (counts)
			counts->events[role] =
				min(counts->events[role] + (value - counters->values[role]),
				    FORMULA_MAX_COUNT);
		counters->values[role] = value;
	}
	if (counts) {
		counts->ns = min(counts->ns + now - counters->read_ns, FORMULA_MAX_NS);
		counts->broken |= !active || !counters->active;
	}
	counters->read_ns = now;
	counters->active = active;
}

static struct core_counts counts_of(const struct job *job, const struct pmu_counts *counts,
				    u64 run_ns)
{
	struct core_counts core = {
		.roles = roles,
		.cycles_ns = counts->ns,
		.run_ns = run_ns,
		.remote_ns = READ_ONCE(tiers.native_latency_ns),
		.local_ns = READ_ONCE(tiers.local_latency_ns),
	};

	memcpy(core.events, counts->events, sizeof(core.events));
	if (job_charges_local(job)) {
		swap(core.events[PMU_REMOTE], core.events[PMU_LOCAL]);
		swap(core.events[PMU_LINES], core.events[PMU_LOCAL_LINES]);
		swap(core.remote_ns, core.local_ns);
	}
	return core;
}

/* Uses up @counts, which cover @run_ns of the thread's time. Returns false if they are unsound. */
static bool use_counts(struct job *job, struct pmu_counts *counts, u64 run_ns,
		       struct reading *reading)
{
	u64 extra_ns = READ_ONCE(job->settings.extra_latency_ns), exposed_ns = counts->spare_ns;
	bool sound = !counts->broken && (!(roles & PMU_STALLS) || counts->events[PMU_CYCLES]);
	struct core_counts core = counts_of(job, counts, run_ns);
	struct exposure exposure;

	*counts = (struct pmu_counts){};
	if (!sound)
		return false;
	exposure = formula_exposure(&formula, &core);
	exposed_ns += formula_total(&exposure);
	counts->spare_ns = exposed_ns % core.remote_ns;
	reading->waits = exposed_ns / core.remote_ns;
	if (extra_ns)
		reading->least_waits = formula_floor_ns(&formula, &core, extra_ns) / extra_ns;
	reading->lines = formula_lines(&core);
	reading->accesses = roles & (job_charges_local(job) ? PMU_ROLE(LOCAL) : PMU_ROLE(REMOTE))
				    ? core.events[PMU_REMOTE]
				    : reading->lines;
	if (!(roles & PMU_STALLS)) {
		job_count(job, crowded_waits, reading->waits);
		job_count(job, overlapped_accesses,
			  reading->accesses - min(reading->accesses, reading->waits));
	}
	return true;
}

static void enter(u64 now)
{
	pmu_collect(NULL, now);
}

/* Counts that are broken are left for a tick, which can ask the stand-in. */
static bool leave(struct job *job, struct account *account, u64 now, struct reading *last)
{
	struct pmu_counts *counts = thread_state(account, &pmu_sensor);

	pmu_collect(counts, now);
	return last && !counts->broken && use_counts(job, counts, account->run_ns, last);
}

static bool sense(struct job *job, struct account *account, u64 now, unsigned long ip,
		  struct reading *reading)
{
	struct pmu_counts *counts = thread_state(account, &pmu_sensor);

	pmu_collect(counts, now);
	return use_counts(job, counts, account->run_ns, reading);
}

/* Reads one counter. With none, the ticks' stand-in is left to charge the thread. */
static u64 peek(struct job *job, struct account *account)
{
	const struct pmu_counts *counts = thread_state(account, &pmu_sensor);
	struct counters *counters = this_cpu_ptr(&cpu_counters);
	int role = roles & PMU_ROLE(LINES) ? PMU_LINES : PMU_REMOTE;
	struct perf_event *event = counting_event(counters, role);

	if (!event || !counters->active || counts->broken)
		return 0;
	event->pmu->read(event);
	return min(counts->events[role] + (local64_read(&event->count) - counters->values[role]),
		   FORMULA_MAX_COUNT);
}

static struct sensor_ops pmu_sensor __ro_after_init = {
	.name = "pmu",
	.stand_in = &pagetable_sensor,
	.thread_bytes = sizeof(struct pmu_counts),
	.is_ready = pmu_has_events,
	.check = check_roles,
	.start = take_counters,
	.stop = release_counters,
	.enter = enter,
	.leave = leave,
	.sense = sense,
	.peek = peek,
};

static int __init pmu_init(void)
{
	return sensor_register(&pmu_sensor);
}

MECHANISM(pmu) = {
	.init = pmu_init,
	.files = FILES(&root_attr_pmu_events, &root_attr_pmu_formula),
	.job_bytes = sizeof(struct pmu_job),
};
