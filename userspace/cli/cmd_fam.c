// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/options.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/verbs.h"
#include "fam/result.h"
#include "fam/sources.h"
#include "machine/process.h"

#define SCHEMA 1
#define NOTE "Modelled, not measured: these designs exist only on paper."
/* The mean of the paper's workloads. */
#define DEFAULT_BYTES (309 * MIB)
#define DEFAULT_ACCESSES 10000000
#define CHANGES_MAX 64

struct changes {
	struct line each[CHANGES_MAX];
	int count;
};

struct request {
	struct pattern_request pattern;
	bool has_pattern, shapes_pattern, as_json;
	const char *trace, *config, *out;
	int addresses;
	struct changes sets, sweeps;
	char **command;
};

/* Keeps "NAME=VALUES" as the name, a NUL, and the values. */
static int flag_change(const struct flag *flag, const char *text)
{
	struct changes *changes = flag->target;
	const char *sign = strchr(text, '=');

	if (!sign || strlen(text) >= sizeof(struct line))
		return fail("'%.60s' is not %s; write it like stu.entries=256", text,
			    flag->value_name);
	if (changes->count == CHANGES_MAX)
		return fail("it is given over %d times; use --config", CHANGES_MAX);
	changes->each[changes->count] = printable(text);
	*strchr(changes->each[changes->count++].s, '=') = '\0';
	return 0;
}

static char *values_of(struct line *change)
{
	return change->s + strlen(change->s) + 1;
}

/* A lone word is a trace, and what follows -- is a command. */
static int choose_source(struct request *request, char **operands, bool after_dashes)
{
	int given = request->has_pattern + !!request->trace + !!*operands;

	if (given > 1)
		return fail(
			"there are two sources of a trace; give one of --pattern, FILE and -- CMD");
	if (*operands && after_dashes)
		request->command = operands;
	else if (*operands && operands[1])
		return fail("'%s' follows the trace; put flags first, and -- before a command",
			    operands[1]);
	else if (*operands)
		request->trace = *operands;
	if (!given)
		return fail("there is no trace; give --pattern graph, a FILE, or -- CMD");
	if (request->shapes_pattern && !request->has_pattern)
		return fail("--size, --accesses and --seed shape a pattern; add --pattern");
	if (request->addresses && !request->trace)
		return fail("--addresses is for a trace in a file; leave it out");
	if (request->pattern.bytes < 64 * KIB || request->pattern.bytes > 16 * TIB)
		return fail("--size is out of range; give 64K to 16T");
	return 0;
}

static int parse(int argc, char **argv, struct request *request)
{
	bool *shapes = &request->shapes_pattern;
	const struct flag flags[] = {
		FLAG("pattern", PATTERN_NAMES, flag_choice, &request->pattern.pattern,
		     "a built-in trace", .given = &request->has_pattern),
		FLAG("size", "SIZE", flag_size, &request->pattern.bytes,
		     "its footprint (default 309M)", .given = shapes),
		FLAG("accesses", "N", flag_count, &request->pattern.accesses,
		     "its length (default 10000000)", .min = 1, .max = TIB, .given = shapes),
		FLAG("seed", "N", flag_count, &request->pattern.seed, "its seed (default 1)",
		     .max = UINT64_MAX, .given = shapes),
		FLAG("trace", "FILE", flag_text, &request->trace,
		     "lines of Valgrind's lackey or Pin's pinatrace, plain or in gzip, or -"),
		FLAG("addresses", ADDRESSES_NAMES, flag_choice, &request->addresses,
		     "how that trace writes an address with no 0x (default auto)"),
		FLAG("config", "FILE", flag_text, &request->config,
		     "what differs from share/tieremu/fam/default.ini"),
		FLAG("set", "NAME=VALUE", flag_change, &request->sets,
		     "change one value, as in fabric.latency=1us"),
		FLAG("sweep", "NAME=LIST", flag_change, &request->sweeps,
		     "also model each of these, as in stu.entries=256,4096"),
		FLAG("out", "DIR", flag_text, &request->out,
		     "write fam.json for 'report', and each design's tier file"),
		FLAG("json", NULL, flag_switch, &request->as_json,
		     "print JSON; CMD's own output goes to standard error"),
		{ 0 },
	};
	struct usage usage = {
		"tieremu fam", "[FLAGS] --pattern NAME | FILE | -- CMD...",
		"Models what address translation and access control cost on fabric-attached memory,\n"
		"under E-FAM, I-FAM, DeACT-W and DeACT-N. A command is traced under Valgrind.",
		flags, 1
	};
	int first;

	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], "--") == 0)
			usage.max_operands = OPERANDS_COMMAND;
	first = parse_flags(&usage, argc, argv);
	return first < 0 ? -1
			 : choose_source(request, argv + first, strcmp(argv[first - 1], "--") == 0);
}

static int build(struct request *request, struct fam_settings *settings, struct model *model)
{
	for (struct line *set = request->sets.each; set < request->sets.each + request->sets.count;
	     set++)
		if (fam_settings_set(settings, set->s, values_of(set)))
			return fail("--set: %s", last_error());
	if (model_add(model, settings, NULL))
		return -1;
	for (int i = 0; i < request->sweeps.count; i++) {
		struct line *sweep = &request->sweeps.each[i];
		struct fam_settings swept = *settings;

		if (refuse_decimal_comma(values_of(sweep)))
			return fail("--sweep: %s", last_error());
		for (char *rest = values_of(sweep); rest;)
			if (fam_settings_set(&swept, sweep->s, strsep(&rest, ",")) ||
			    model_add(model, &swept, sweep->s))
				return fail("--sweep: %s", last_error());
	}
	return 0;
}

static json_object *words_to_json(char **words)
{
	json_object *array = json_object_new_array();

	while (words && *words)
		json_object_array_add(array, json_object_new_string(*words++));
	return array;
}

static int run_file(const char *name, enum fam_addresses addresses, struct model *model)
{
	FILE *stream = open_trace(name);
	int failed;

	if (!stream)
		return fail("cannot read %s: %m; name a trace, or put -- before a command", name);
	failed = trace_text(model, stream, name, addresses);
	fclose(stream);
	if (!failed && !model->systems[0]->node->accesses)
		return fail("%s holds no access; run lackey with --trace-mem=yes", name);
	return failed;
}

/* Returns the program's exit status. */
static int run_command(const struct request *request, struct model *model, json_object *result)
{
	struct traced_program traced;

	if (trace_program(model, request->command, request->as_json, &traced))
		return -1;
	json_put_u64(result, "exit_status", traced.exit_status);
	if (traced.exit_status)
		fam_warn(result, path("the program ended with status %d", traced.exit_status).s);
	if (!traced.is_whole)
		fam_warn(result, "the trace was cut short, and lacks the program's end");
	if (traced.forks)
		fam_warn(result, "the program started other processes, which are not in the trace");
	return traced.exit_status;
}

static int run(const struct request *request, struct model *model, json_object *result)
{
	if (request->command)
		return run_command(request, model, result);
	if (request->trace)
		return run_file(request->trace, request->addresses, model);
	trace_pattern(model, &request->pattern);
	return 0;
}

static json_object *new_result(const struct request *request, char **argv)
{
	json_object *result = json_object_new_object();

	json_put_u64(result, "schema", SCHEMA);
	json_put_text(result, "version", TIEREMU_VERSION);
	json_put_text(result, "basis", "modelled");
	json_put_text(result, "note", NOTE);
	json_object_object_add(result, "arguments", words_to_json(argv));
	json_object_object_add(result, "command", words_to_json(request->command));
	json_put_array(result, "warnings");
	return result;
}

static int finish(const struct request *request, json_object *result)
{
	json_object *warnings = json_get(result, "warnings");

	(request->as_json ? json_print : fam_print)(result);
	fflush(stdout);
	json_for_each(text, warnings)
		warning("%s", json_object_get_string(text));
	return request->out ? fam_save(result, request->out) : 0;
}

int cmd_fam(int argc, char **argv)
{
	struct request request = { .pattern = { 0, DEFAULT_BYTES, DEFAULT_ACCESSES, 1 } };
	struct fam_settings settings;
	struct model model = { 0 };
	json_object *result OWNED_JSON = NULL;
	int status;

	if (parse(argc, argv, &request))
		return report_error(EXIT_USAGE);
	if (drop_sudo(request.command) || fam_settings_load(&settings, request.config) ||
	    (request.out && fam_check_folder(request.out)))
		return report_error(EXIT_FAILURE);
	if (build(&request, &settings, &model)) {
		model_free(&model);
		return report_error(EXIT_USAGE);
	}
	result = new_result(&request, argv);
	status = run(&request, &model, result);
	if (status >= 0)
		fam_put_figures(&model, result);
	if (status < 0 || finish(&request, result))
		status = report_error(EXIT_FAILURE);
	model_free(&model);
	return status;
}
