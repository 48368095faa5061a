// SPDX-License-Identifier: MIT
/*
 * The analysis package does the work. The flags are read here, with the parsers and checks of
 * 'run', so that a bad one for the second run is refused before the first, long one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/limit_flags.h"
#include "cli/verbs.h"
#include "machine/pool.h"

/* A flag that is parsed, and then handed on as it was typed. */
struct passed {
	int (*parse)(const struct flag *flag, const char *text);
	void *target;
	bool given;
	const char *text;
};

static int flag_passed(const struct flag *flag, const char *text)
{
	struct passed *passed = flag->target;
	struct flag inner = *flag;

	inner.target = passed->target;
	passed->given = true;
	passed->text = text;
	return passed->parse(&inner, text);
}

#define PASSED(name, value_name, parser, target_, help) \
	FLAG(name, value_name, flag_passed,             \
	     (&(struct passed){ .parse = (parser), .target = (target_) }), help)

static int flag_cap(const struct flag *flag, const char *text)
{
	const struct share *share = flag->target;

	if (flag_share(flag, text))
		return -1;
	if (share->is_percent ? share->percent == 0 : !share->bytes || share->bytes == NO_LIMIT)
		return fail("paging needs a limit that is above 0; give one like 50%% or 20G");
	return 0;
}

static int check_paged_run(const struct limit_flags *flags, uint64_t pool_bytes)
{
	struct limits limits = NO_LIMITS;
	struct tiers tiers;

	if (pool_bytes < POOL_MIN_BYTES)
		return fail("--pool is too small; give at least %s", size_text(POOL_MIN_BYTES).s);
	if (limits_check(flags, 0, true))
		return -1;
	limits.paged = true;
	/* With no tiers, the first run says so at once. */
	return tiers_read(&tiers) ? 0 : limits_apply(flags, &tiers, &limits);
}

/* As --name=value, since a value may start with a dash. A switch has none. */
static bool add_flag(char **words, int *count, const char *name, const char *value)
{
	if (asprintf(&words[*count], "--%s%s%s", name, value ? "=" : "", value ?: "") < 0)
		return false;
	++*count;
	return true;
}

/* @operands are the inputs, and then any "-- CMD". Returns only on failure. */
static int hand_over(const struct flag *flags, size_t nr_flags, int nr_operands, char **operands,
		     bool runs_program)
{
	char *program = realpath("/proc/self/exe", NULL);
	char **words = calloc(2 + nr_flags + nr_operands, sizeof(*words));
	int count = 1, status;
	bool ready = program && words && add_flag(words, &count, "program", program);

	for (const struct flag *flag = flags; ready && flag->name; flag++) {
		const struct passed *passed = flag->target;

		if (passed->given)
			ready = add_flag(words, &count, flag->name, passed->text);
	}
	if (ready) {
		memcpy(words + count, operands, nr_operands * sizeof(*words));
		status = exec_analysis("classify", runs_program, count + nr_operands, words);
	} else {
		record_error("cannot start the analysis: %m");
		status = report_error(EXIT_FAILURE);
	}
	for (int i = 1; i < count; i++)
		free(words[i]);
	free(words);
	free(program);
	return status;
}

int cmd_classify(int argc, char **argv)
{
	struct limit_flags limits = { .paged = true, .footprint.measure = true };
	uint64_t pool_bytes = NO_LIMIT;
	const char *plot, *out;
	struct idset cpus;
	bool as_json;
	const struct flag flags[] = {
		PASSED("json", NULL, flag_switch, &as_json,
		       "print JSON; CMD's standard output then goes to standard error"),
		PASSED("plot", "FILE", flag_text, &plot,
		       "draw the faults over time, as .png, .svg, .pdf or .jpg"),
		PASSED("out", "DIR", flag_text, &out,
		       "keep the runs, in DIR/unlimited and DIR/paged"),
		PASSED("local", "SIZE|PCT%", flag_cap, &limits.local,
		       "of the paged run (default 50%, which the prediction is for)"),
		PASSED("tier", "NAME|FILE", flag_tier, &limits.link.tier,
		       "the pool's latency and link (default ran)"),
		PASSED("latency", "[+]TIME", flag_latency, &limits.latency,
		       "of a request to the pool, in place of the tier's"),
		PASSED("bandwidth", "RATE|max", flag_bandwidth, &limits.link.model.bytes_per_s,
		       "of the link, in place of the tier's"),
		PASSED("pool", "SIZE", flag_size, &pool_bytes, "the paged run's remote memory"),
		PASSED("cpus", "LIST", flag_list, &cpus, "the CPUs of both runs"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu classify", "[FLAGS] INPUT... | [FLAGS] -- CMD...",
		"Says whether a program's major faults are batched, pulsed or sustained, and what\n"
		"slowdown to expect from paged remote memory. An INPUT is a result folder, a file from\n"
		"'perf stat -I', or - for standard input. CMD is run twice, with no limit and then\n"
		"paged, and the slowdown is measured too. The flags from --out on are for those runs.",
		flags, argc
	};
	int split = 1, first;

	while (split < argc && strcmp(argv[split], "--") != 0)
		split++;
	first = parse_flags(&usage, split, argv);
	if (first < 0 || (split < argc && check_paged_run(&limits, pool_bytes)))
		return report_error(EXIT_USAGE);
	return hand_over(flags, ARRAY_SIZE(flags), argc - first, argv + first, split < argc);
}
