// SPDX-License-Identifier: MIT
/*
 * fit CSV PMU_FILE: fits the formula's hidden times to real programs' counts at two latencies, and
 * prints as JSON their error with each family of programs left out of its own fit.
 *
 * The CSV has a row for each program and latency, the faster first, with the columns `suite`,
 * `workload`, `latency_ns`, `user_s`, `sys_s` and one for each event.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/statistics.h"
#include "base/units.h"
#include "predict/prediction.h"
#include "selftest/sensitivity.h"

#define MAX_PROGRAMS 256
#define MAX_COLUMNS 64
#define MAX_HIDDEN 80
#define SENSOR_ROLES (PMU_ROLE(CYCLES) | PMU_ROLE(L1_STALL) | PMU_ROLE(STORE_STALL))
#define ALL_ROLES (SENSOR_ROLES | PMU_STALLS | PMU_ROLE(MISSES))
#define NO_FAMILY ""

static const char *const event_columns[NR_PMU_ROLES] = {
	[PMU_CYCLES] = "cycles",
	[PMU_L1_STALL] = "CYCLE_ACTIVITY.STALLS_L1D_MISS",
	[PMU_L2_STALL] = "CYCLE_ACTIVITY.STALLS_L2_MISS",
	[PMU_STALL] = "CYCLE_ACTIVITY.STALLS_L3_MISS",
	[PMU_STORE_STALL] = "EXE_ACTIVITY.BOUND_ON_STORES",
	[PMU_MISSES] = "MEM_LOAD_RETIRED.L3_MISS",
};

static struct program {
	char family[64];
	struct observation runs[2];
} programs[MAX_PROGRAMS];
static int nr_programs;

static void split(char *line, char **cells)
{
	for (int i = 0; i < MAX_COLUMNS; i++)
		cells[i] = strsep(&line, ",\r\n") ?: "";
}

static const char *cell(char **names, char **cells, const char *name)
{
	for (int i = 0; i < MAX_COLUMNS; i++)
		if (strcmp(names[i], name) == 0)
			return cells[i];
	record_error("there is no column %s", name);
	exit(report_error(EXIT_FAILURE));
}

static void read_programs(FILE *file)
{
	char head[4096] = "", line[4096], *names[MAX_COLUMNS], *cells[MAX_COLUMNS];

	split(fgets(head, sizeof(head), file), names);
	for (int row = 0; row < 2 * MAX_PROGRAMS && fgets(line, sizeof(line), file); row++) {
		struct observation *run = &programs[row / 2].runs[row % 2];
		const char *name;

		split(line, cells);
		/* 505.mcf_r and 605.mcf_s are one family, as are bc-kron and bc-road. */
		name = cell(names, cells, "workload");
		name += strspn(name, "0123456789.");
		snprintf(programs[row / 2].family, sizeof(programs->family), "%.*s",
			 (int)strcspn(name, "-_"), name);
		for (int role = 0; role < NR_PMU_ROLES; role++)
			if (event_columns[role])
				run->events[role] =
					strtod(cell(names, cells, event_columns[role]), NULL);
		run->latency_ns = strtod(cell(names, cells, "latency_ns"), NULL);
		run->whole_s = run->cycles_s = strtod(cell(names, cells, "user_s"), NULL) +
					       strtod(cell(names, cells, "sys_s"), NULL);
		nr_programs = (row + 1) / 2;
	}
}

static double real_ratio(const struct program *program, int from)
{
	return program->runs[!from].events[PMU_CYCLES] / program->runs[from].events[PMU_CYCLES];
}

static struct prediction predicted(const struct cpu_constants *cpu, uint32_t roles,
				   const struct program *program, int from)
{
	struct observation seen = program->runs[from];

	seen.roles = roles;
	for (int role = 0; role < NR_PMU_ROLES; role++)
		seen.events[role] *= !!(roles & 1U << role);
	return predict(cpu, &seen, &(struct memory){ program->runs[!from].latency_ns, .share = 1 });
}

static double error_of(const struct cpu_constants *cpu, uint32_t roles,
		       const struct program *program, int from)
{
	return fabs(predicted(cpu, roles, program, from).time_ratio / real_ratio(program, from) -
		    1);
}

static double loss(const struct cpu_constants *cpu, uint32_t roles, const char *left_out)
{
	double sum = 0;

	for (const struct program *at = programs; at < programs + nr_programs; at++)
		if (strcmp(at->family, left_out) != 0)
			sum += error_of(cpu, roles, at, 0) + error_of(cpu, roles, at, 1);
	return sum;
}

/* Sets @hidden, which is in @cpu, to its best value. Returns whether that moved it. */
static bool tune(struct cpu_constants *cpu, uint32_t *hidden, uint32_t roles, const char *left_out)
{
	uint32_t before = *hidden, best = before;
	double least = loss(cpu, roles, left_out);

	for (*hidden = 0; *hidden <= MAX_HIDDEN; ++*hidden) {
		double sum = loss(cpu, roles, left_out);

		if (sum < least) {
			least = sum;
			best = *hidden;
		}
	}
	*hidden = best;
	return best != before;
}

/* From zeros, so that nothing of the family that is left out comes in by the start. */
static void fit(struct cpu_constants *cpu, const char *left_out)
{
	struct formula *formula = &cpu->formula;

	*formula = (struct formula){ 0 };
	for (bool moved = true; moved;) {
		moved = tune(cpu, &formula->demand_hidden_ns, ALL_ROLES, left_out);
		moved |= tune(cpu, &formula->stream_hidden_ns, ALL_ROLES, left_out);
	}
	tune(cpu, &formula->load_hidden_ns, SENSOR_ROLES, left_out);
}

static void put_errors(const struct cpu_constants *fits, uint32_t roles, int from,
		       json_object *object)
{
	double sum = 0, worst = 0, shares[MAX_PROGRAMS];
	int close = 0, changed = 0, covered = 0;

	for (int i = 0; i < nr_programs; i++) {
		struct prediction prediction = predicted(&fits[i], roles, &programs[i], from);
		double error = error_of(&fits[i], roles, &programs[i], from);
		double real = real_ratio(&programs[i], from);

		sum += error;
		worst = fmax(worst, error);
		close += error <= 0.1;
		if (fabs(real - 1) <= 0.1)
			continue;
		shares[changed++] = (prediction.time_ratio - 1) / (real - 1);
		covered += prediction.low <= real && real <= prediction.high;
	}
	json_put_double(object, "mean_error_percent", round(1000 * sum / nr_programs) / 10);
	json_put_double(object, "worst_error_percent", round(100 * worst));
	json_put_double(object, "within_10_percent", round(100.0 * close / nr_programs));
	json_put_double(object, "share", round(100 * median(shares, changed)) / 100);
	json_put_double(object, "within_range_percent", round(100.0 * covered / changed));
}

/* How often the growth of the stalls from one run to the other tells the slowdown, as a calibration
 * has it. */
static double told_by_stalls_percent(void)
{
	int changed = 0, told = 0;

	for (const struct program *at = programs; at < programs + nr_programs; at++) {
		const double *near = at->runs[0].events, *far = at->runs[1].events;
		double stalls = far[PMU_L1_STALL] + far[PMU_STORE_STALL] - near[PMU_L1_STALL] -
				near[PMU_STORE_STALL];

		if (real_ratio(at, 0) <= 1.1)
			continue;
		changed++;
		told += fabs((far[PMU_CYCLES] - near[PMU_CYCLES]) / stalls - 1) <= STALL_ERROR;
	}
	return round(100.0 * told / changed);
}

static void put_constants(const struct formula *formula, json_object *object)
{
	json_put_u64(object, "demand_hidden_ns", formula->demand_hidden_ns);
	json_put_u64(object, "stream_hidden_ns", formula->stream_hidden_ns);
	json_put_u64(object, "load_hidden_ns", formula->load_hidden_ns);
}

int main(int argc, char **argv)
{
	static struct cpu_constants cpu, fits[MAX_PROGRAMS];
	static struct cpu_file given;
	FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
	json_object *result;

	record_error("give a CSV file that can be read, and a CPU file");
	if (!file || cpu_file_load(argv[2], FOR_SENSOR, &given))
		return report_error(EXIT_USAGE);
	cpu = given.constants;
	read_programs(file);
	fclose(file);
	result = json_object_new_object();
	json_put_u64(result, "programs", nr_programs);
	put_constants(&cpu.formula, json_put_object(result, "shipped"));
	fit(&cpu, NO_FAMILY);
	put_constants(&cpu.formula, json_put_object(result, "fitted"));
	for (int i = 0; i < nr_programs; i++) {
		fits[i] = cpu;
		fit(&fits[i], programs[i].family);
	}
	put_errors(fits, ALL_ROLES, 0, json_put_object(result, "slower"));
	put_errors(fits, ALL_ROLES, 1, json_put_object(result, "faster"));
	put_errors(fits, SENSOR_ROLES, 0, json_put_object(result, "sensor_slower"));
	put_errors(fits, SENSOR_ROLES, 1, json_put_object(result, "sensor_faster"));
	json_put_double(result, "told_by_stalls_percent", told_by_stalls_percent());
	json_print_and_free(result);
	return EXIT_SUCCESS;
}
