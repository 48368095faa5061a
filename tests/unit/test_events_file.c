// SPDX-License-Identifier: MIT
/* CPU files as the profiler reads them. test_passes.c chooses among the shipped ones. */
#include <linux/perf_event.h>

#include "config/cpu_file.h"
#include "scratch.h"

#define MINE "mine.ini"
#define LOADS "[loads]\nconfig = 1\n"
#define WATCH "type = breakpoint\nbp_type = write\naddress = 8\nlength = 8\n"

static struct cpu_file events;

static int load(const char *text)
{
	put(MINE, text);
	return cpu_file_load(MINE, FOR_PROFILER, &events);
}

static bool refused(const char *text, int line, const char *cause)
{
	struct path start = path(MINE ":%d: ", line);

	return load(text) && !strncmp(last_error(), start.s, strlen(start.s)) &&
	       has(last_error(), cause);
}

static void each_section_gives_the_event_of_its_role(void)
{
	for (int role = 0; role < ROLE_REMOTE; role++) {
		CHECK(!load(path("[%s]\nconfig = 0x1b7\nconfig1 = 5\n", role_names[role]).s));
		for (int other = 0; other < NR_ROLES; other++)
			CHECK(events.roles[other].code.present == (other == role));
		CHECK(events.roles[role].code.config == 0x1b7);
		CHECK(events.roles[role].code.config1 == 5);
	}
	CHECK(!load("[sample]\npmu = ibs_op\nconfig = 0\nperiod = 4096\ncaveat = too few\n"));
	CHECK(strcmp(events.roles[ROLE_SAMPLE].pmu, "ibs_op") == 0);
	CHECK(strcmp(events.roles[ROLE_SAMPLE].caveat, "too few") == 0);
	CHECK(events.roles[ROLE_SAMPLE].period == 4096);
}

static void only_events_of_the_core_need_a_counter_unless_the_file_says(void)
{
	CHECK(!load(LOADS
		    "[stores]\nconfig = 1\ncounters = 2, 4-5, 31\n"
		    "[cycles]\ntype = hardware\nconfig = 0\n[sample]\npmu = ibs_op\nconfig = 0\n"
		    "[flops_1]\ntype = software\nconfig = 2\n[flops_2]\n" WATCH));
	CHECK(events.roles[ROLE_LOADS].counters == 0xf &&
	      events.roles[ROLE_CYCLES].counters == 0xf);
	CHECK(events.roles[ROLE_STORES].counters == 0x80000034);
	CHECK(!events.roles[ROLE_SAMPLE].counters && !events.roles[ROLE_FLOPS_1].counters);
	CHECK(!events.roles[ROLE_FLOPS_2].counters);
	CHECK(events.roles[ROLE_FLOPS_2].code.type == PERF_TYPE_BREAKPOINT);
}

static void a_bad_file_is_refused_with_its_line(void)
{
	CHECK(refused("# nothing\n", 1, "no events"));
	CHECK(refused("[remote]\nconfig = 1\n", 1, "no events for the profiler"));
	CHECK(refused("[flops]\nconfig = 1\n", 2, "unknown section [flops]"));
	CHECK(refused("[loads]\nconfig = 81d0\n", 2, "not a number"));
	CHECK(refused("[loads]\n\ncounters = 1\n", 3, "no 'config'"));
	CHECK(refused(LOADS "weight = 2\n", 3, "unknown key"));
	CHECK(refused(LOADS "counters = any\n", 3, "not a list of counters"));
	CHECK(refused(LOADS "counters = 0-32\n", 3, "no counter 32"));
	CHECK(refused(LOADS "period = 5\n", 3, "only for [sample]"));
	CHECK(refused("[sample]\nconfig = 1\nperiod = 0\n", 3, "0"));
	CHECK(refused(LOADS "pmu = ../cpu\n", 3, "not a PMU's name"));
	CHECK(refused(LOADS "pmu = cpu\ntype = software\n", 3, "only for 'type = raw'"));
	CHECK(refused("[cpu]\nvendor = GenuineIntel\n" LOADS, 2, "no 'family'"));
	CHECK(cpu_file_load("absent.ini", FOR_PROFILER, &events) &&
	      has(last_error(), "absent.ini"));
}

static void the_first_pass_has_four_breakpoints(void)
{
#define FOUR \
	"[local_lines]\n" WATCH "[remote_lines]\n" WATCH "[flops_1]\n" WATCH "[flops_2]\n" WATCH
	CHECK(!load(FOUR "[loads]\n" WATCH));
	CHECK(refused(FOUR "[sample]\n" WATCH, 22, "share 4 breakpoints"));
}

static void a_section_takes_the_keys_that_it_lacks_from_its_same_as(void)
{
	const struct role_event *sample = &events.roles[ROLE_SAMPLE];

	CHECK(!load("[sample]\nsame_as = Loads\nperiod = 16\ncounters = 1\n" LOADS
		    "name = A.B\ncounters = 2\n"));
	CHECK(sample->code.present && sample->code.config == 1 && !strcmp(sample->name, "A.B"));
	CHECK(sample->period == 16 && sample->counters == 0x2);
	CHECK(!events.roles[ROLE_LOADS].period && events.roles[ROLE_LOADS].counters == 0x4);

	CHECK(refused(LOADS "[stores]\nsame_as = cycles\n", 4, "no event [cycles]"));
	CHECK(refused(LOADS "[stores]\nsame_as = cpu\n", 4, "no event [cpu]"));
	CHECK(refused(LOADS "same_as = loads\n", 3, "has a 'same_as' too"));
	CHECK(refused(LOADS "[stores]\nsame_as = loads\n[cycles]\nsame_as = stores\n", 6,
		      "[stores] has a 'same_as' too"));
}

static void an_events_file_of_the_last_release_means_the_same(void)
{
	static const uint64_t codes[NR_ROLES][2] = {
		[ROLE_LOCAL_LINES] = { 0x1b7, 0x6040005b3 },
		[ROLE_REMOTE_LINES] = { 0x1b7, 0x63b8005b3 },
		[ROLE_FLOPS_1] = { 0x3c7 },
		[ROLE_FLOPS_2] = { 0x4c7 },
		[ROLE_FLOPS_4] = { 0x18c7 },
		[ROLE_FLOPS_8] = { 0x60c7 },
		[ROLE_FLOPS_16] = { 0x80c7 },
		[ROLE_SAMPLE] = { 0x20d1 },
		[ROLE_PREFETCHES] = { 0x1b7, 0x10030 },
		[ROLE_USELESS_PREFETCHES] = { 0x4f2 },
		[ROLE_L2_LINES_IN] = { 0x1ff1 },
		[ROLE_LOADS] = { 0x81d0 },
		[ROLE_STORES] = { 0x82d0 },
		[ROLE_L1_ACTIVE_CYCLES] = { 0x100010a3 },
		[ROLE_L1_MISS_CYCLES] = { 0x80008a3 },
		[ROLE_L1_PURE_MISS_CYCLES] = { 0xc000ca3 },
		[ROLE_L2_ACCESSES] = { 0xff24 },
	};

	CHECK(!cpu_file_load(fixture("released-events.ini").s, FOR_PROFILER, &events));
	for (int role = 0; role < NR_ROLES; role++) {
		const struct role_event *event = &events.roles[role];

		CHECK(event->code.present == (codes[role][0] || role == ROLE_CYCLES));
		CHECK(event->code.type == (codes[role][0] ? PERF_TYPE_RAW : PERF_TYPE_HARDWARE));
		CHECK(event->code.config == codes[role][0] &&
		      event->code.config1 == codes[role][1]);
		CHECK(event->counters == (event->code.present ? 0xf : 0));
	}
	CHECK(events.separation == SEPARATES_UNKNOWN);
}

int main(void)
{
	scratch_enter();
	RUN(each_section_gives_the_event_of_its_role);
	RUN(only_events_of_the_core_need_a_counter_unless_the_file_says);
	RUN(a_bad_file_is_refused_with_its_line);
	RUN(the_first_pass_has_four_breakpoints);
	RUN(a_section_takes_the_keys_that_it_lacks_from_its_same_as);
	RUN(an_events_file_of_the_last_release_means_the_same);
	remove_tree(scratch);
	return finish();
}
