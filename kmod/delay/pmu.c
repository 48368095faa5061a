// SPDX-License-Identifier: GPL-2.0
/*
 * The sensor that reads performance counters. The events come from userspace as raw attributes, so
 * this knows no CPU. They are pinned on the jobs' CPUs alone, and are read at each context switch,
 * so a thread is charged only its own.
 */
#include <linux/cpu.h>
#include <linux/perf_event.h>

#include "tieremu.h"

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

/* Other kinds patch the kernel when they are made, which would deadlock in a hotplug callback. */
static bool is_counter(const struct event_codes *event)
{
	return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_RAW ||
	       event->type == PERF_TYPE_BREAKPOINT ||
	       (event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* Takes entries of "ROLE TYPE CONFIG CONFIG1 CONFIG2 BP_TYPE", in hex, one a line; or none. */
int pmu_set_events(char *text)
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

ssize_t pmu_show_events(char *page)
{
	char *end = page;
	int role;

	for_each_set_bit(role, &roles, NR_PMU_ROLES)
		end += sprintf(end, "%s %x %llx %llx %llx %x\n", role_names[role], codes[role].type,
			       codes[role].config, codes[role].config1, codes[role].config2,
			       codes[role].bp_type);
	return end - page;
}

int pmu_set_formula(char *text)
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

ssize_t pmu_show_formula(char *page)
{
	return sprintf(page, "%u %u %u %u\n", formula.demand_hidden_ns, formula.stream_hidden_ns,
		       formula.load_hidden_ns, formula.lines_in_flight);
}

bool pmu_counts_local(void)
{
	return roles &
	       (roles & PMU_STALLS ? PMU_ROLE(LOCAL) | PMU_ROLE(LOCAL_LINES) : PMU_ROLE(LOCAL));
}

bool pmu_has_events(void)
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
			/* Pairs with the READ_ONCE() in pmu_collect(). */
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

/* The counters exist only while a job is timed by them. Call both under job_mutex. */
int pmu_get(void)
{
	if (!users) {
		hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "tieremu/pmu:online",
							  start_counters, stop_counters);
		if (hotplug_state < 0)
			return hotplug_state;
	}
	users++;
	return 0;
}

void pmu_put(void)
{
	if (!--users)
		cpuhp_remove_state_nocalls(hotplug_state);
}

/* Adds @cpus to those that a job has @taken. Call both between pmu_get() and pmu_put(). */
void pmu_take_cpus(struct cpumask *taken, const struct cpumask *cpus)
{
	unsigned int cpu;

	cpus_read_lock();
	for_each_cpu_and(cpu, cpus, cpu_possible_mask)
		if (!cpumask_test_and_set_cpu(cpu, taken) && !per_cpu(cpu_counters, cpu).users++ &&
		    cpu_online(cpu))
			start_counters(cpu);
	cpus_read_unlock();
}

void pmu_release_cpus(struct cpumask *taken)
{
	unsigned int cpu;

	cpus_read_lock();
	for_each_cpu(cpu, taken)
		if (!--per_cpu(cpu_counters, cpu).users)
			stop_counters(cpu);
	cpus_read_unlock();
	cpumask_clear(taken);
}

/*
 * Adds what this CPU has counted since the last call to @counts, or drops it if that is NULL. Call
 * with interrupts off. A pinned event that found no counter is inactive, and that is not a zero.
 */
void pmu_collect(struct pmu_counts *counts, u64 now)
{
	struct counters *counters = this_cpu_ptr(&cpu_counters);
	bool active = roles;
	int role;

	for_each_set_bit(role, &roles, NR_PMU_ROLES) {
		struct perf_event *event = READ_ONCE(counters->events[role]);
		u64 value;

		if (!event || event->state != PERF_EVENT_STATE_ACTIVE ||
		    event->oncpu != smp_processor_id()) {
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

/*
 * Uses up @counts, which cover @run_ns of the thread's own time. Returns false if they are unsound.
 */
bool pmu_sense(struct job *job, struct pmu_counts *counts, u64 run_ns, struct reading *reading)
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
		job_count(job, COUNT_CROWDED_WAITS, reading->waits);
		job_count(job, COUNT_OVERLAPPED_ACCESSES,
			  reading->accesses - min(reading->accesses, reading->waits));
	}
	return true;
}
