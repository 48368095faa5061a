// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "job/describe.h"
#include "machine/perf.h"
#include "machine/process.h"
#include "patterns/speed.h"
#include "predict/observe.h"
#include "predict/outlook.h"
#include "result/heading.h"

#define MIN_LOAD_NS 10
/* More of a program's lines from other nodes, and one latency does not describe its memory. */
#define MIXED_SHARE 0.1

struct request {
	/* 0 if not given. */
	uint64_t from_ns;
	struct latency latency;
	struct link_flags link;
	/* 0 if not given. */
	uint64_t read_percent;
	const char *cpu;
	bool as_json;
};

static int check_latency(double ns)
{
	if (ns < MIN_LOAD_NS || ns > MAX_LATENCY_NS)
		return fail("%s is no latency of a load; give %s to %s", time_text(ns).s,
			    time_text(MIN_LOAD_NS).s, time_text(MAX_LATENCY_NS).s);
	return 0;
}

static int flag_from(const struct flag *flag, const char *text)
{
	return flag_time(flag, text) ?: check_latency(*(uint64_t *)flag->target);
}

static bool has_target(const struct request *request)
{
	return request->latency.given || request->link.tier.latency_ns;
}

/* An added latency is added to @base_ns. */
static struct memory target_of(const struct request *request, double base_ns)
{
	const struct latency *latency = &request->latency;
	const struct link_model link = { .bytes_per_s = request->link.tier.bytes_per_s,
					 .peaks = request->link.tier.peaks };

	return (struct memory){
		.latency_ns = latency->given ? latency->ns + (latency->is_extra ? base_ns : 0)
					     : request->link.tier.latency_ns,
		.bytes_per_s = link_model_read_rate(&link, request->read_percent ?: 100),
		.mixed_bytes_per_s = request->read_percent ? 0 : link_model_read_rate(&link, 50),
		.share = 1,
	};
}

static int check_request(const struct request *request, const char *input, bool is_folder)
{
	if (request->link.tier.paged)
		return fail("%s is a paged tier, whose time goes to faults; use 'tieremu run'",
			    request->link.tier.file.s);
	if (request->latency.ns > MAX_LATENCY_NS ||
	    (has_target(request) && !request->latency.is_extra))
		if (check_latency(target_of(request, 0).latency_ns))
			return -1;
	if (is_folder && request->from_ns)
		return fail("a profile knows its own latency; leave out --from");
	if (!has_target(request) && (!is_folder || request->link.tier.file.s[0]))
		return fail("at which latency? Add --latency TIME, or a --tier that has one");
	if (input && !is_folder && !request->from_ns)
		return fail("at which latency was %s recorded? Add --from TIME, as in --from 90ns",
			    input);
	return 0;
}

static void print_prediction(json_object *result)
{
	static const char *const causes[][2] = { { "demand_loads", "demand loads" },
						 { "late_prefetches", "late prefetches" },
						 { "stores", "stores" } };

	if (json_get(result, "note"))
		puts(json_get_text(result, "note"));
	printf("With all its memory at %s in place of %s, it is predicted to take %s times as long.\n",
	       time_text(json_get_double(result, "latency_ns")).s,
	       time_text(json_get_double(result, "from_ns")).s, ratio_text(result).s);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		printf("  %-16s %+6.1f%%\n", causes[i][1],
		       100 * json_get_double(json_get(result, "causes"), causes[i][0]));
	print_warnings(stdout, json_get(result, "warnings"));
}

static int answer(const struct request *request, const struct cpu_file *cpu,
		  const struct observation *seen, json_object *result)
{
	struct memory target = target_of(request, seen->latency_ns);
	struct prediction prediction = predict(&cpu->constants, seen, &target);
	json_object *warnings = json_get(result, "warnings");

	if (check_writes(&cpu->constants, seen, &target))
		return report_error(EXIT_FAILURE);
	prediction_to_json(&prediction, result);
	json_put_text(result, "basis", "modelled");
	json_put_u64(result, "from_ns", lround(seen->latency_ns));
	json_put_u64(result, "latency_ns", lround(target.latency_ns));
	json_put_double(result, "wall_s", seen->wall_s);
	json_put_text(result, "cpu", cpu_name_of(cpu->file.s).s);
	if (cpu->constants.caveat[0])
		add_warning(warnings, "%s", cpu->constants.caveat);
	if (target.bytes_per_s && !(seen->roles & PMU_ROLE(LINES)))
		add_warning(warnings, "no lines were counted, so the tier's bandwidth is left out");
	if (request->as_json)
		json_print(result);
	else
		print_prediction(result);
	return EXIT_SUCCESS;
}

static int from_file(const struct request *request, char *file, json_object *result)
{
	json_object *totals OWNED_JSON = ask_analysis("perf-totals", file);
	struct observation seen;
	struct cpu_file cpu;

	if (!totals)
		return EXIT_FAILURE;
	if (observe_totals(totals, request->cpu, &cpu, &seen, json_get(result, "warnings")))
		return give_up(EXIT_FAILURE, "%s: %s", file, last_error());
	seen.latency_ns = request->from_ns;
	return answer(request, &cpu, &seen, result);
}

static int find_latency(const struct request *request, struct observation *seen)
{
	seen->latency_ns = request->from_ns;
	if (request->from_ns)
		return 0;
	if (seen->other_node_share > MIXED_SHARE)
		return fail(
			"%.0f%% of its lines came from another node; bind it with 'numactl -N 0 -m 0', or give their mean latency with --from",
			100 * seen->other_node_share);
	return measure_own_latency(&seen->latency_ns) ? fail("%s, or give --from", last_error())
						      : 0;
}

static int from_command(const struct request *request, char **command, json_object *result)
{
	int own_output = request->as_json ? divert_output() : -1, status;
	struct observation seen;
	struct cpu_file cpu;

	if (perf_check_pmu() ||
	    (request->cpu ? load_constants(request->cpu, &cpu) : cpu_file_find(FOR_SENSOR, &cpu)))
		return report_error(EXIT_FAILURE);
	status = observe_command(command, &seen);
	restore_output(own_output);
	if (status)
		return status;
	if (find_latency(request, &seen))
		return report_error(EXIT_FAILURE);
	json_put_text(result, "note", machine_is_emulated() ? EMULATED_NOTE : NULL);
	return answer(request, &cpu, &seen, result);
}

/* As in 'run', an added latency comes on top of the far socket's, where there is one. */
static int from_profile(const struct request *request, const char *folder, json_object *result)
{
	json_object *profile OWNED_JSON = json_load(path("%s/run.json", folder).s);
	double native_ns = json_get_u64(json_get(profile, "machine"), "native_latency_ns");
	struct memory pool = target_of(
		request,
		native_ns ?: json_get_double(json_get(profile, "stalls"), "local_latency_ns"));

	if (!profile || json_get_u64(profile, "schema") != 1)
		return give_up(
			EXIT_FAILURE,
			"%s holds no result that this tieremu can read; give the --out of 'tieremu profile'",
			folder);
	json_object_object_add(result, "note", json_object_get(json_get(profile, "note")));
	outlook_to_json(profile, has_target(request) ? &pool : NULL, request->cpu, result);
	if (json_get(result, "reason"))
		return give_up(EXIT_FAILURE, "%s: %s", folder, json_get_text(result, "reason"));
	if (!request->as_json && json_get(result, "note"))
		puts(printable(json_get_text(result, "note")).s);
	if (request->as_json)
		json_print(result);
	else
		print_outlook(stdout, result);
	return EXIT_SUCCESS;
}

int cmd_predict(int argc, char **argv)
{
	struct request request = { 0 };
	const struct flag flags[] = {
		FLAG("latency", "[+]TIME", flag_latency, &request.latency,
		     "of the other memory, which may be faster; +200ns is added"),
		FLAG("tier", "NAME|FILE", flag_tier, &request.link.tier,
		     "its latency and bandwidth from a file"),
		FLAG("reads", "PCT%|R:W", flag_reads, &request.read_percent,
		     "their share of the traffic, for a tier that is slower with writes"),
		FLAG("from", "TIME", flag_from, &request.from_ns,
		     "the latency that the counts were taken at (for CMD, default: measured)"),
		FLAG("cpu", "NAME|FILE", flag_text, &request.cpu,
		     "the CPU file with the constants (default: by the events, or this CPU's)"),
		FLAG("json", NULL, flag_switch, &request.as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu predict", "[FLAGS] FILE | DIR | -- CMD...",
		"Predicts a program's time with slower or faster memory, from its stalls in one run. It\n"
		"needs no module, root or second socket. FILE is the output of 'perf stat'. CMD is run\n"
		"and counted. DIR is a profile, and gives the slowdown at several local shares.",
		flags, 1
	};
	int split = 1, first;
	json_object *result OWNED_JSON = NULL;
	struct stat input;
	bool is_folder;

	while (split < argc && strcmp(argv[split], "--") != 0)
		split++;
	/* Counters cannot be opened on a child of a process that has just given up root. */
	if (drop_sudo(split + 1 < argc) || prctl(PR_SET_DUMPABLE, 1))
		return report_error(EXIT_FAILURE);
	first = parse_flags(&usage, split, argv);
	if (first >= 0 && (first < split) == (split + 1 < argc))
		first = fail("give one of a perf file, a profile's folder, or a command after --");
	is_folder =
		first >= 0 && first < split && !stat(argv[first], &input) && S_ISDIR(input.st_mode);
	if (first < 0 || check_request(&request, first < split ? argv[first] : NULL, is_folder))
		return report_error(EXIT_USAGE);

	result = json_object_new_object();
	json_put_u64(result, "schema", 1);
	json_put_null(result, "note");
	json_put_array(result, "warnings");
	if (first == split)
		return from_command(&request, argv + split + 1, result);
	return is_folder ? from_profile(&request, argv[first], result)
			 : from_file(&request, argv[first], result);
}
