// SPDX-License-Identifier: MIT
/* CPU files as the sensor reads and chooses them. tests/pmu checks the codes in them. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "config/cpu_file.h"
#include "scratch.h"

#define MINE "mine.ini"
#define CPUINFO "proc/cpuinfo"
#define REMOTE "[remote]\nconfig = 1\n"
#define BREAKPOINT "[remote]\ntype = breakpoint\n"
#define CYCLES "[cycles]\nconfig = 1\n"
#define LINES "[lines]\nconfig = 1\n[local_lines]\nconfig = 2\n"
#define FORMULA REMOTE "[formula]\n"
#define CPU "[cpu]\nvendor = GenuineIntel\nfamily = 6\n"

static struct cpu_file pmu;

static int load(const char *text)
{
	put(MINE, text);
	return cpu_file_load(MINE, FOR_SENSOR, &pmu);
}

static bool refused(const char *text, int line, const char *cause)
{
	struct path start = path(MINE ":%d: ", line);

	return load(text) && !strncmp(last_error(), start.s, strlen(start.s)) &&
	       strstr(last_error(), cause);
}

static int find(const char *vendor, int family, int model, int stepping)
{
	put(CPUINFO, path("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n"
			  "model name\t: 9000 Series\nstepping\t: %d\n",
			  vendor, family, model, stepping)
			     .s);
	return cpu_file_find(FOR_SENSOR, &pmu);
}

static bool is(enum pmu_role role, uint32_t type, uint64_t config, uint64_t config1)
{
	const struct pmu_event *event = &pmu.sensor_events[role];

	return event->present && event->type == type && event->config == config &&
	       event->config1 == config1;
}

static uint32_t sensed(void)
{
	uint32_t roles = 0;

	for (int role = 0; role < NR_PMU_ROLES; role++)
		roles |= (uint32_t)pmu.sensor_events[role].present << role;
	return roles;
}

static void each_section_gives_the_event_of_its_role(void)
{
	CHECK(!load("[Lines]\nconfig = 0X1B7\nconfig1 = 0xffffffffffffffff\nconfig2 = 010\n"
		    "[cycles]\ntype = Hardware\nconfig = 0\n[stall]\nconfig = 3\n"
		    "[local]\ntype = raw\nconfig = 2\n" REMOTE));
	CHECK(is(PMU_REMOTE, PERF_TYPE_RAW, 1, 0) && is(PMU_LOCAL, PERF_TYPE_RAW, 2, 0));
	CHECK(is(PMU_STALL, PERF_TYPE_RAW, 3, 0) && is(PMU_CYCLES, PERF_TYPE_HARDWARE, 0, 0));
	CHECK(is(PMU_LINES, PERF_TYPE_RAW, 0x1b7, UINT64_MAX));
	CHECK(pmu.sensor_events[PMU_LINES].config2 == 10);
	CHECK(!load(REMOTE) && !pmu.sensor_events[PMU_LOCAL].present &&
	      !pmu.sensor_events[PMU_LINES].present);
}

static void a_breakpoint_has_an_address_and_a_length(void)
{
	CHECK(!load(BREAKPOINT "bp_type = write\naddress = 0x10000008\nlength = 8\n"));
	CHECK(is(PMU_REMOTE, PERF_TYPE_BREAKPOINT, 0, 0x10000008));
	CHECK(pmu.sensor_events[PMU_REMOTE].bp_type == HW_BREAKPOINT_W);
	CHECK(pmu.sensor_events[PMU_REMOTE].config2 == 8);

	CHECK(refused(BREAKPOINT "bp_type = write\nlength = 8\n", 2, "no 'address'"));
	CHECK(refused(BREAKPOINT "bp_type = read\n", 3, "write, read-write"));
	CHECK(refused(BREAKPOINT "bp_type = write\naddress = 8\nlength = 0\n", 5, "1, 2, 4 or 8"));
	CHECK(refused(BREAKPOINT "bp_type = write\naddress = 4\nlength = 8\n", 4, "not aligned"));
	CHECK(refused(BREAKPOINT "config = 1\n", 3, "not for 'type = breakpoint'"));
	CHECK(refused(REMOTE "address = 8\n", 3, "only for 'type = breakpoint'"));
}

static void stalls_need_cycles_and_a_count_for_each_tier(void)
{
	CHECK(refused("[lines]\nconfig = 1\n", 1, "no [remote]"));
	CHECK(refused(REMOTE "[local]\nconfig = 1\n[stall]\nconfig = 1\n", 6, "without [cycles]"));
	CHECK(refused(REMOTE CYCLES "[stall]\nconfig = 1\n", 6, "between the tiers"));
	CHECK(refused(LINES CYCLES "[store_stall]\nconfig = 1\n", 8, "give it [load_stalls]"));
	CHECK(!load(LINES CYCLES "[l1_stall]\nconfig = 1\n"));
}

static void the_constants_are_zero_unless_given_and_have_bounds(void)
{
	CHECK(!load(REMOTE) && !pmu.constants.formula.stream_hidden_ns &&
	      !pmu.constants.formula.lines_in_flight);
	CHECK(!load(FORMULA "demand_hidden = 30ns\nstream_hidden = 0.07us\nload_hidden = 0\n"
			    "lines_in_flight = 12\nrange = 0.5..2\n"));
	CHECK(pmu.constants.formula.demand_hidden_ns == 30 &&
	      pmu.constants.formula.stream_hidden_ns == 70);
	CHECK(pmu.constants.formula.lines_in_flight == 12 && pmu.constants.range.low == 0.5 &&
	      pmu.constants.range.high == 2);
	CHECK(refused(FORMULA "demand_hidden = 30\n", 4, "30"));
	CHECK(refused(FORMULA "load_hidden = 5s\n", 4, "at most"));
	CHECK(refused(FORMULA "lines_in_flight = 0\n", 4, "1000"));
	CHECK(refused(FORMULA "range = 1.2..2\n", 4, "around 1"));
	CHECK(refused(FORMULA "load_range = 0.5\n", 4, "around 1"));
	CHECK(refused(FORMULA "range = nan..2\n", 4, "around 1"));
}

static void a_bad_event_is_refused_with_its_line(void)
{
	CHECK(refused("[remote]\nname = SOME.EVENT\n", 2, "no 'config'"));
	CHECK(refused("[remote]\nconfig = 2d3\n", 2, "like 85 or 0x55"));
	CHECK(refused("[remote]\nconfig = -1\n", 2, "not a number"));
	CHECK(refused("[remote]\nconfig = 0x\n", 2, "not a number"));
	CHECK(refused("[remote]\nconfig = 0x10000000000000000\n", 2, "64 bits"));
	CHECK(refused(REMOTE "type = 4\n", 3, "raw, hardware, software, breakpoint"));
	CHECK(refused(REMOTE "umask = 2\n", 3, "unknown key"));
	CHECK(refused(REMOTE REMOTE, 4, "already given on line 2"));
	CHECK(refused(REMOTE "[stalls]\nconfig = 1\n", 4, "unknown section [stalls]"));
}

static void a_bad_cpu_section_is_refused_with_its_line(void)
{
	CHECK(!load(CPU "models = 1, 0x10 - 0xff,7\nsteppings = 0-4\n" REMOTE));
	CHECK(refused(CPU REMOTE, 2, "no 'models'"));
	CHECK(refused(CPU "models = 1 2\n" REMOTE, 4, "not a list"));
	CHECK(refused(CPU "models = 1-\n" REMOTE, 4, "not a list"));
	CHECK(refused(CPU "models = 1,,2\n" REMOTE, 4, "not a list"));
	CHECK(refused(CPU "models = 256\n" REMOTE, 4, "up to 255"));
	CHECK(refused(CPU "models = 1\nsteppings = 4-0\n" REMOTE, 5, "not a list"));
	CHECK(!load(CPU "models = 1\nseparates = Nodes\n" REMOTE) &&
	      pmu.separation == SEPARATES_NODES);
	CHECK(refused(CPU "models = 1\nseparates = dies\n" REMOTE, 5, "sockets, nodes"));
}

static void each_cpu_finds_its_own_file(void)
{
	static const struct {
		int family, model, stepping;
		bool stalls;
		const char *file;
	} cpus[] = {
		{ 6, 63, 2, true, "haswell-ep.ini" },
		{ 6, 79, 1, true, "broadwell-ep.ini" },
		{ 6, 85, 4, true, "skylake-sp.ini" },
		{ 6, 85, 5, true, "cascade-lake.ini" },
		{ 6, 106, 6, true, "ice-lake-sp.ini" },
		{ 6, 143, 8, true, "sapphire-rapids.ini" },
		{ 6, 207, 2, true, "emerald-rapids.ini" },
		{ 6, 173, 1, true, "granite-rapids.ini" },
		{ 23, 49, 0, false, "zen2.ini" },
		{ 25, 1, 1, false, "zen3.ini" },
		{ 25, 17, 1, true, "zen4.ini" },
		{ 25, 160, 2, true, "zen4.ini" },
		{ 26, 2, 1, true, "zen5.ini" },
	};

	for (size_t i = 0; i < sizeof(cpus) / sizeof(cpus[0]); i++) {
		CHECK(!find(cpus[i].family == 6 ? "GenuineIntel" : "AuthenticAMD", cpus[i].family,
			    cpus[i].model, cpus[i].stepping));
		CHECK(strcmp(basename(pmu.file.s), cpus[i].file) == 0);
		CHECK(pmu.sensor_events[PMU_L1_STALL].present == cpus[i].stalls);
		CHECK(pmu.sensor_events[PMU_STORE_STALL].present == cpus[i].stalls);
		CHECK(pmu.sensor_events[PMU_LINES].present == (cpus[i].family != 23));
		CHECK(pmu.sensor_events[PMU_LOCAL_LINES].present == (cpus[i].family != 23));
		CHECK(!(sensed() & (PMU_ROLE(STALL) | PMU_ROLE(L2_STALL) | PMU_ROLE(MISSES))));
	}
}

static void an_unknown_cpu_is_named(void)
{
	CHECK(find("GenuineIntel", 6, 62, 4));
	CHECK(strstr(last_error(), "GenuineIntel family 0x6 model 0x3e stepping 4"));
	CHECK(find("AuthenticAMD", 6, 85, 4));
	CHECK(find("AuthenticAMD", 23, 1, 1));
	CHECK(find("GenuineIntel", 6, 85 + 256, 4));
	put(CPUINFO, "processor\t: 0\nCPU implementer\t: 0x41\n");
	CHECK(cpu_file_find(FOR_SENSOR, &pmu) && strstr(last_error(), "no x86 vendor"));
}

static void a_list_is_never_cut_short_in_silence(void)
{
	bool ids[INI_MAX_ID + 1] = { false };

	CHECK(ini_parse_ids(path("1%*s,2", ERROR_MAX, "").s, ids));
	CHECK(strstr(last_error(), "too long"));
}

static void a_role_goes_by_the_profilers_name_or_the_modules(void)
{
	static const char *const names[NR_PMU_ROLES][2] = {
		[PMU_STALL] = { "stall", "l3_stalls" },
		[PMU_LINES] = { "lines", "remote_lines" },
		[PMU_L1_STALL] = { "l1_stall", "load_stalls" },
		[PMU_L2_STALL] = { "l2_stall", "l2_stalls" },
		[PMU_STORE_STALL] = { "store_stall", "store_stalls" },
		[PMU_MISSES] = { "misses", "l3_misses" },
	};

	for (int which = 0; which < 2; which++) {
		struct path text = path(REMOTE CYCLES "[local]\nconfig = 1\n");

		for (int role = 0; role < NR_PMU_ROLES; role++)
			if (names[role][which])
				text = path("%s[%s]\nconfig = %d\n", text.s, names[role][which],
					    role);
		CHECK(!load(text.s));
		for (int role = 0; role < NR_PMU_ROLES; role++)
			CHECK(!names[role][which] || is(role, PERF_TYPE_RAW, role, 0));
	}
	CHECK(refused(LINES "[remote_lines]\nconfig = 1\n", 6, "already given on line 2"));
}

static void the_sensor_counts_the_listed_events_or_else_all_that_it_can_use(void)
{
#define THREE_AND_LIST REMOTE "[lines]\nconfig = 2\n[loads]\nconfig = 3\n[sensor]\nevents = "
	CHECK(!load(REMOTE LINES "[loads]\nconfig = 3\n"));
	CHECK(sensed() == (PMU_ROLE(REMOTE) | PMU_LINES_BY_TIER));
	CHECK(!load(THREE_AND_LIST "remote\n") && sensed() == PMU_ROLE(REMOTE));
	CHECK(pmu.roles[ROLE_REMOTE_LINES].code.present);
	CHECK(!load(THREE_AND_LIST "Lines,remote\n"));
	CHECK(sensed() == (PMU_ROLE(REMOTE) | PMU_ROLE(LINES)));

	CHECK(refused(THREE_AND_LIST "remote, local\n", 8, "no event [local]"));
	CHECK(refused(THREE_AND_LIST "remote, loads\n", 8, "no use for [loads]"));
	CHECK(refused(THREE_AND_LIST "remote_lines\n", 8, "no [remote]"));
	CHECK(refused(REMOTE "pmu = ibs_op\n", 2, "only the core's events"));
}

static void an_expander_takes_the_place_of_every_remote_event_or_of_none(void)
{
#define EXPANDER "[expander]\nconfig = 8\n"
	CHECK(!load(REMOTE) && !cpu_file_take_expander(&pmu));
	CHECK(!load(REMOTE LINES EXPANDER) && !cpu_file_take_expander(&pmu));
	CHECK(is(PMU_REMOTE, PERF_TYPE_RAW, 1, 0));
	CHECK(!load(REMOTE LINES EXPANDER
		    "[expander_lines]\nconfig = 9\n[sensor]\nevents = remote\n"));
	CHECK(cpu_file_take_expander(&pmu) && is(PMU_REMOTE, PERF_TYPE_RAW, 8, 0));
	CHECK(sensed() == PMU_ROLE(REMOTE) && pmu.roles[ROLE_REMOTE_LINES].code.config == 9);
}

static void a_pmu_file_of_the_last_release_means_the_same(void)
{
	static const struct formula none;

	CHECK(!cpu_file_load(fixture("released-pmu.ini").s, FOR_SENSOR, &pmu));
	CHECK(__builtin_popcount(sensed()) == 5);
	CHECK(is(PMU_REMOTE, PERF_TYPE_RAW, 0x2d3, 0) && is(PMU_LOCAL, PERF_TYPE_RAW, 0x1d3, 0));
	CHECK(is(PMU_STALL, PERF_TYPE_RAW, 0x60006a3, 0) &&
	      is(PMU_CYCLES, PERF_TYPE_HARDWARE, 0, 0));
	CHECK(is(PMU_LINES, PERF_TYPE_RAW, 0x1b7, 0x63b8005b3));
	CHECK(pmu.separation == SEPARATES_UNKNOWN);
	CHECK(memcmp(&pmu.constants.formula, &none, sizeof(none)) == 0);
}

int main(void)
{
	link_shipped_files();
	scratch_enter();
	RUN(each_section_gives_the_event_of_its_role);
	RUN(a_breakpoint_has_an_address_and_a_length);
	RUN(stalls_need_cycles_and_a_count_for_each_tier);
	RUN(the_constants_are_zero_unless_given_and_have_bounds);
	RUN(a_bad_event_is_refused_with_its_line);
	RUN(a_bad_cpu_section_is_refused_with_its_line);
	RUN(a_list_is_never_cut_short_in_silence);
	RUN(each_cpu_finds_its_own_file);
	RUN(an_unknown_cpu_is_named);
	RUN(a_role_goes_by_the_profilers_name_or_the_modules);
	RUN(the_sensor_counts_the_listed_events_or_else_all_that_it_can_use);
	RUN(an_expander_takes_the_place_of_every_remote_event_or_of_none);
	RUN(a_pmu_file_of_the_last_release_means_the_same);
	remove_tree(scratch);
	return finish();
}
