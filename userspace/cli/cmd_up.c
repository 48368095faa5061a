// SPDX-License-Identifier: MIT
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "machine/affinity.h"
#include "machine/cgroup.h"
#include "machine/dax_memory.h"
#include "machine/kernel_tiering.h"
#include "machine/lease.h"
#include "machine/link_counters.h"
#include "machine/machine.h"
#include "machine/process.h"
#include "machine/uncore.h"
#include "patterns/speed.h"
#include "selftest/counters.h"

#define WATCHDOG_SETTING "/proc/sys/kernel/nmi_watchdog"
#define MIN_FREE_SETTING "/proc/sys/vm/min_free_kbytes"
/* The module's own bound. */
#define MIN_NATIVE_NS 10

#define THP_CHOICES "never|madvise|always|keep"
static const char *const thp_values[] = { "never", "madvise", "always", NULL };
#define THP_KEEP 3
#define BALANCING_CHOICES "auto|off|on|tiering|keep"
static const char *const balancing_values[] = { NULL, "0", "1", "2", NULL };
#define BALANCING_AUTO 0
#define BALANCING_TIERING 3

struct up {
	struct tier_plan plan;
	int thp;
	int balancing;
	struct path module;
	/* 0 to measure it. */
	uint64_t native_ns;
	/* 0 to leave it. */
	uint64_t uncore_hz;
	struct link_model link;
	int sensor;
	/* No file for the page tables. */
	struct cpu_file pmu;
	bool counts_expander;
	bool dry_run;
};

static int flag_frequency(const struct flag *flag, const char *text)
{
	if (parse_frequency(text, flag->target))
		return -1;
	return *(uint64_t *)flag->target
		       ? 0
		       : fail("a clock cannot stand still; give one such as 800MHz");
}

static int flag_pmu(const struct flag *flag, const char *text)
{
	return cpu_file_load(text, FOR_SENSOR, flag->target);
}

/* Goes on with page tables, unless the counters were asked for by name. */
static int do_without_counters(struct up *up)
{
	if (up->sensor == SENSOR_PMU)
		return fail("the pmu sensor cannot work: %s; use --sensor pagetable", last_error());
	warning("the pmu sensor cannot work: %s; page tables stand in", last_error());
	up->pmu.file.s[0] = '\0';
	return 0;
}

static int check_machine(struct up *up, const char *module)
{
	if (module_loaded())
		return fail(
			"tieremu is up already; see 'tieremu status', or run 'sudo tieremu down' first");
	if (plan_tiers(&up->plan) || cgroup_check())
		return -1;
	if (up->balancing == BALANCING_TIERING && kernel_tiering_check(&up->plan.tiers))
		return fail("%s, or use --numa-balancing on", last_error());
	if (up->uncore_hz && uncore_check(&up->plan, up->uncore_hz))
		return -1;
	if (!up->dry_run && (need_root("up") || module_find(module, &up->module)))
		return -1;
	if (up->sensor == SENSOR_PMU && sensor_prepare_events(&up->pmu, &up->plan.tiers))
		return do_without_counters(up);
	return 0;
}

/* A kernel that was built without the feature has no such file, and nothing to turn off. */
static int change(const char *file, const char *value)
{
	return value && exists(file) ? journal_set(file, value) : 0;
}

static int measure_tier(const struct tiers *tiers, const struct idset *nodes, uint64_t *whole_ns)
{
	double ns;

	if (measure_latency(&tiers->local_cpus, nodes, &ns))
		return -1;
	*whole_ns = fmax(round(ns), MIN_NATIVE_NS);
	return 0;
}

/* The counters split the stalls by both latencies. Page tables need the local one only roughly. */
static int measure_latencies(struct up *up, bool with_counters)
{
	const struct tiers *tiers = &up->plan.tiers;
	bool given = up->native_ns;
	uint64_t local_ns;

	if (!given && measure_tier(tiers, &tiers->remote_nodes, &up->native_ns))
		return fail("%s, or give --native-latency", last_error());
	local_ns = up->native_ns = fmax(up->native_ns, MIN_NATIVE_NS);
	if ((with_counters || !given) && measure_tier(tiers, &tiers->local_nodes, &local_ns))
		return -1;
	return write_limit(TIEREMU_CONFIGFS "/native_latency_ns", up->native_ns)
		       ?: write_limit(TIEREMU_CONFIGFS "/local_latency_ns", local_ns);
}

/* The NMI watchdog holds a counter, and on some CPUs the events need all that there are. */
static int try_counters(const struct tiers *tiers)
{
	uint64_t has_watchdog;

	if (!counters_work(tiers))
		return 0;
	if (!exists(WATCHDOG_SETTING) || read_u64(WATCHDOG_SETTING, &has_watchdog) || !has_watchdog)
		return -1;
	return journal_set(WATCHDOG_SETTING, "0") ?: counters_work(tiers);
}

static int set_up_sensor(struct up *up)
{
	bool with_counters = up->sensor != SENSOR_PAGETABLE;

	if (with_counters && sensor_prepare_events(&up->pmu, &up->plan.tiers)) {
		if (do_without_counters(up))
			return -1;
		with_counters = false;
	}
	if (measure_latencies(up, with_counters))
		return -1;
	if (!with_counters)
		return 0;
	if (sensor_set_events(&up->pmu))
		return -1;
	if (!try_counters(&up->plan.tiers))
		return 0;
	/* Memory with no CPUs may be CXL, which has events of its own. Only a test can tell. */
	up->counts_expander = up->plan.layout == LAYOUT_CPULESS &&
			      cpu_file_take_expander(&up->pmu) && !sensor_set_events(&up->pmu) &&
			      !try_counters(&up->plan.tiers);
	if (up->counts_expander)
		return 0;
	return do_without_counters(up) ?: sensor_set_events(NULL) ?: journal_unset(WATCHDOG_SETTING);
}

/* Not around all of `up`: tasks are off their CPUs until this ends. */
static int make_tiers(const struct up *up)
{
	int result;

	if (affinity_save())
		return -1;
	result = module_load(up->module.s, &up->plan) ?: cgroup_prepare();
	affinity_restore();
	return result;
}

static int change_machine(struct up *up)
{
	uint64_t cache = last_level_cache_bytes(idset_next(&up->plan.tiers.local_cpus, -1));

	/* First, since the kernel works its watermarks out again as memory comes. */
	if (dax_bring_online(&up->plan.tiers.remote_nodes))
		return -1;
	/* The kernel works min_free_kbytes out again whenever THP is switched. */
	if (up->thp != THP_KEEP &&
	    (journal_set(MIN_FREE_SETTING, NULL) || change(THP_SETTING, thp_values[up->thp])))
		return -1;
	if (change(BALANCING_SETTING, balancing_values[up->balancing]) ||
	    change(DEMOTION_SETTING, up->balancing == BALANCING_TIERING ? "true" : NULL))
		return -1;
	if (up->uncore_hz && uncore_set(&up->plan, up->uncore_hz))
		return -1;
	if (make_tiers(up))
		return -1;
	if (write_limit(BALANCE_JOBS_SETTING, up->balancing != BALANCING_AUTO))
		return fail("%s; build the module again, if it is of another version",
			    last_error());
	if (cache && write_limit(TIEREMU_CONFIGFS "/cache_bytes", cache))
		return -1;
	/* Only then do jobs' remote accesses cross the link that these count. */
	if (up->plan.layout == LAYOUT_SOCKETS &&
	    machine_offer_link_events(idset_next(&up->plan.tiers.local_cpus, -1)))
		return -1;
	return set_up_sensor(up) ?: link_model_set(&up->link) ?: machine_save_layout(up->plan.layout, up->uncore_hz, up->counts_expander);
}

static int bring_up(struct up *up)
{
	struct line cause;
	sigset_t all;

	if (state_lock())
		return -1;
	if (module_loaded())
		return fail("another 'up' was first; see 'tieremu status'");
	/* A few seconds, and Ctrl-C must not leave half of it. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* What a crash or a plain rmmod left would otherwise pass for the machine's own state. */
	if (lease_end_all(false) || machine_undo())
		return -1;
	if (!change_machine(up))
		return 0;
	cause = printable(last_error());
	if (machine_undo())
		return fail("%s; and then, undoing the rest: %s", cause.s, last_error());
	return fail("%s", cause.s);
}

/* A dry run cannot try the counters. */
static const char *sensor_text(const struct up *up)
{
	return sensor_name(up->dry_run ? (enum sensor)up->sensor : sensor_default());
}

static json_object *describe(const struct up *up, json_object *pinned)
{
	json_object *object = json_object_new_object();

	json_put_bool(object, "dry_run", up->dry_run);
	json_put_text(object, "layout", layout_name(up->plan.layout));
	json_put_idset(object, "local_nodes", &up->plan.tiers.local_nodes);
	json_put_idset(object, "remote_nodes", &up->plan.tiers.remote_nodes);
	json_put_idset(object, "local_cpus", &up->plan.tiers.local_cpus);
	json_put_idset(object, "offline_cpus", &up->plan.offline_cpus);
	json_put_text(object, "thp", thp_values[up->thp]);
	json_put_text(object, "numa_balancing", balancing_values[up->balancing]);
	json_put_text(object, "sensor", sensor_text(up));
	link_model_to_json(&up->link, json_put_object(object, "modelled_link"));
	if (up->uncore_hz)
		json_put_u64(object, "remote_uncore_hz", up->uncore_hz);
	if (up->native_ns)
		json_put_u64(object, "native_latency_ns", up->native_ns);
	json_object_object_add(object, "pinned_tasks", json_object_get(pinned));
	return object;
}

static void print_plan(const struct up *up, json_object *pinned)
{
	const struct tiers *tiers = &up->plan.tiers;
	struct idset set_aside = dax_nodes();

	printf("local tier      node %s, %s, CPUs %s\n", idset_text(&tiers->local_nodes).s,
	       size_text(memory_of_nodes(&tiers->local_nodes, "MemTotal")).s,
	       idset_text(&tiers->local_cpus).s);
	printf("remote tier     node %s, %s", idset_text(&tiers->remote_nodes).s,
	       size_text(memory_of_nodes(&tiers->remote_nodes, "MemTotal")).s);
	if (up->native_ns)
		printf(", %s a load", time_text(up->native_ns).s);
	printf("\nCPUs offline    %s\n",
	       idset_count(&up->plan.offline_cpus) ? idset_text(&up->plan.offline_cpus).s : "none");
	if (up->uncore_hz)
		printf("remote uncore   %g MHz\n", up->uncore_hz / 1e6);
	if (up->link.bytes_per_s && up->link.bytes_per_s != NO_LIMIT)
		printf("modelled link   %s\n", rate_text(up->link.bytes_per_s).s);
	printf("sensor          %s%s\n", sensor_text(up),
	       up->counts_expander ? ", with the events for CXL" : "");
	if (!up->dry_run && journal_has(WATCHDOG_SETTING))
		puts("NMI watchdog    off, since the sensor needs its counter");
	printf("huge pages      %s\n", thp_values[up->thp] ?: "as they are");
	printf("NUMA balancing  %s\n", (const char *[]){ "off for jobs", "off", "on", "tiering",
							 "as it is" }[up->balancing]);
	if (idset_intersects(&tiers->remote_nodes, &set_aside))
		puts("The remote memory comes as a lower tier, and stays online after 'down'.");
	if (up->plan.layout == LAYOUT_FAKE || up->plan.layout == LAYOUT_ONE_SOCKET)
		puts("Both tiers are on one socket, so the link between them is not real.");
	json_for_each(task, pinned) {
		struct idset cpus = json_get_idset(task, "cpus");

		printf("Task %s (%s) is pinned to CPU %s, and runs on others until 'down'.\n",
		       json_get_text(task, "pid"), printable(json_get_text(task, "name")).s,
		       idset_text(&cpus).s);
	}
	puts(up->dry_run ? "This is the plan; nothing was changed."
			 : "'sudo tieremu down' undoes this.");
}

int cmd_up(int argc, char **argv)
{
	const char *module = NULL;
	bool as_json = false, native_given = false;
	int remote_cpus = REMOTE_CPUS_OFFLINE, result;
	struct link_flags link = { 0 };
	struct up up = { .thp = THP_KEEP };
	const struct flag flags[] = {
		FLAG("local-node", "LIST", flag_list, &up.plan.tiers.local_nodes,
		     "the compute side (default: the socket nearest the remote tier)"),
		FLAG("remote-node", "LIST", flag_list, &up.plan.tiers.remote_nodes,
		     "the remote tier (default: CPU-less nodes, else another socket)"),
		FLAG("remote-cpus", REMOTE_CPUS_CHOICES, flag_choice, &remote_cpus,
		     "the remote tier's CPUs (default offline); pcm needs one kept"),
		FLAG("thp", THP_CHOICES, flag_choice, &up.thp,
		     "the whole machine's transparent huge pages (default keep)"),
		FLAG("numa-balancing", BALANCING_CHOICES, flag_choice, &up.balancing,
		     "the kernel's own page migration (default auto: off for jobs alone)"),
		FLAG("remote-uncore", "FREQ", flag_frequency, &up.uncore_hz,
		     "hold the remote socket's uncore clock here, such as 800MHz"),
		LINK_FLAGS(&link, "take the link's bandwidth and curve from a tier file"),
		FLAG("sensor", SENSOR_CHOICES, flag_choice, &up.sensor,
		     "what counts remote accesses (default: pmu where it works)"),
		FLAG("pmu", "FILE", flag_pmu, &up.pmu,
		     "its events (default: those shipped for this CPU)"),
		FLAG("native-latency", "TIME", flag_time, &up.native_ns,
		     "of the remote tier (default: measured)", .given = &native_given),
		FLAG("module", "FILE", flag_text, &module,
		     "tieremu.ko (default: this tree's, else DKMS's)"),
		FLAG("dry-run", NULL, flag_switch, &up.dry_run,
		     "print the plan, and change nothing"),
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu up", "[FLAGS]",
		"Loads the module, and makes a remote tier with memory and no CPUs.", flags, 0
	};
	json_object *pinned OWNED_JSON = NULL;

	if (parse_flags(&usage, argc, argv) < 0 || link_flags_resolve(&link, &up.link))
		return report_error(EXIT_USAGE);
	if (native_given && (up.native_ns < MIN_NATIVE_NS || up.native_ns > MAX_LATENCY_NS))
		return give_up(EXIT_USAGE,
			       "--native-latency: that is no memory latency; give %dns to %s",
			       MIN_NATIVE_NS, time_text(MAX_LATENCY_NS).s);
	up.plan.remote_cpus = remote_cpus;
	if (check_machine(&up, module))
		return report_error(EXIT_FAILURE);

	pinned = json_object_new_array();
	list_pinned_tasks(&up.plan.offline_cpus, pinned);
	result = up.dry_run ? 0 : bring_up(&up);
	if (!result && as_json)
		json_print_and_free(describe(&up, pinned));
	else if (!result)
		print_plan(&up, pinned);
	return result ? report_error(EXIT_FAILURE) : EXIT_SUCCESS;
}
