// SPDX-License-Identifier: MIT
/* Reading and choosing PMU files. tests/pmu checks the codes in them. */
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "base/error.h"
#include "config/pmu_file.h"

#define MINE "mine.ini"
#define CPUINFO "proc/cpuinfo"
#define REMOTE "[remote]\nconfig = 1\n"
#define BREAKPOINT "[remote]\ntype = breakpoint\n"
#define CYCLES "[cycles]\nconfig = 1\n"
#define LINES "[lines]\nconfig = 1\n[local_lines]\nconfig = 2\n"
#define FORMULA REMOTE "[formula]\n"
#define CPU "[cpu]\nvendor = GenuineIntel\nfamily = 6\n"

static struct pmu_file pmu;

static void put(const char *file, const char *text)
{
	FILE *stream = fopen(file, "w");

	CHECK(stream && fputs(text, stream) >= 0 && !fclose(stream));
}

static int load(const char *text)
{
	put(MINE, text);
	return pmu_load(MINE, &pmu);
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
	return pmu_find(&pmu);
}

static bool is(enum pmu_role role, uint32_t type, uint64_t config, uint64_t config1)
{
	const struct pmu_event *event = &pmu.events[role];

	return event->present && event->type == type && event->config == config &&
	       event->config1 == config1;
}

static void each_section_gives_the_event_of_its_role(void)
{
	CHECK(!load("[Lines]\nconfig = 0X1B7\nconfig1 = 0xffffffffffffffff\nconfig2 = 010\n"
		    "[cycles]\ntype = Hardware\nconfig = 0\n[stall]\nconfig = 3\n"
		    "[local]\ntype = raw\nconfig = 2\n" REMOTE));
	CHECK(is(PMU_REMOTE, PERF_TYPE_RAW, 1, 0) && is(PMU_LOCAL, PERF_TYPE_RAW, 2, 0));
	CHECK(is(PMU_STALL, PERF_TYPE_RAW, 3, 0) && is(PMU_CYCLES, PERF_TYPE_HARDWARE, 0, 0));
	CHECK(is(PMU_LINES, PERF_TYPE_RAW, 0x1b7, UINT64_MAX));
	CHECK(pmu.events[PMU_LINES].config2 == 10);
	CHECK(!load(REMOTE) && !pmu.events[PMU_LOCAL].present && !pmu.events[PMU_LINES].present);
}

static void a_breakpoint_has_an_address_and_a_length(void)
{
	CHECK(!load(BREAKPOINT "bp_type = write\naddress = 0x10000008\nlength = 8\n"));
	CHECK(is(PMU_REMOTE, PERF_TYPE_BREAKPOINT, 0, 0x10000008));
	CHECK(pmu.events[PMU_REMOTE].bp_type == HW_BREAKPOINT_W);
	CHECK(pmu.events[PMU_REMOTE].config2 == 8);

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
	CHECK(refused(LINES CYCLES "[store_stall]\nconfig = 1\n", 8, "add [l1_stall]"));
	CHECK(!load(LINES CYCLES "[l1_stall]\nconfig = 1\n"));
}

static void the_constants_are_zero_unless_given_and_have_bounds(void)
{
	CHECK(!load(REMOTE) && !pmu.formula.stream_hidden_ns && !pmu.formula.lines_in_flight);
	CHECK(!load(FORMULA "demand_hidden = 30ns\nstream_hidden = 0.07us\nload_hidden = 0\n"
			    "lines_in_flight = 12\nrange = 0.5..2\n"));
	CHECK(pmu.formula.demand_hidden_ns == 30 && pmu.formula.stream_hidden_ns == 70);
	CHECK(pmu.formula.lines_in_flight == 12 && pmu.range.low == 0.5 && pmu.range.high == 2);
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
		CHECK(pmu.events[PMU_L1_STALL].present == cpus[i].stalls);
		CHECK(pmu.events[PMU_STORE_STALL].present == cpus[i].stalls);
		CHECK(pmu.events[PMU_LINES].present == (cpus[i].family != 23));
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
	CHECK(pmu_find(&pmu) && strstr(last_error(), "no x86 vendor"));
}

static void a_list_is_never_cut_short_in_silence(void)
{
	bool ids[INI_MAX_ID + 1] = { false };

	CHECK(ini_parse_ids(path("1%*s,2", ERROR_MAX, "").s, ids));
	CHECK(strstr(last_error(), "too long"));
}

int main(void)
{
	char scratch[] = "/tmp/tieremu-test-XXXXXX";

	/* A unit test lies one folder deeper than the programs do. */
	if ((symlink("../share", beside_program("../share").s) && errno != EEXIST) ||
	    !mkdtemp(scratch) || chdir(scratch) || mkdir("proc", 0700)) {
		perror("cannot set up");
		return EXIT_FAILURE;
	}
	setenv("TIEREMU_SYSROOT", scratch, 1);
	RUN(each_section_gives_the_event_of_its_role);
	RUN(a_breakpoint_has_an_address_and_a_length);
	RUN(stalls_need_cycles_and_a_count_for_each_tier);
	RUN(the_constants_are_zero_unless_given_and_have_bounds);
	RUN(a_bad_event_is_refused_with_its_line);
	RUN(a_bad_cpu_section_is_refused_with_its_line);
	RUN(a_list_is_never_cut_short_in_silence);
	RUN(each_cpu_finds_its_own_file);
	RUN(an_unknown_cpu_is_named);
	remove(MINE);
	remove(CPUINFO);
	remove("proc");
	remove(scratch);
	return finish();
}
