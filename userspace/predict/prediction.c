// SPDX-License-Identifier: MIT
#include "predict/prediction.h"

#include <math.h>

#include "base/error.h"
#include "base/units.h"

/* The formula is for one reading of a thread, so a run is scaled to one of this length. */
#define READING_NS (100 * NS_PER_MS)
/* Unknown writes may add so much to a predicted time. */
#define HARMLESS_WRITES 0.05

static struct core_counts reading_of(const struct observation *seen, double share)
{
	struct core_counts counts = { .roles = seen->roles,
				      .cycles_ns = READING_NS,
				      .run_ns = READING_NS,
				      .remote_ns = fmax(round(seen->latency_ns), 1) };
	double scale = READING_NS / (seen->cycles_s * NS_PER_S);

	for (int role = 0; role < NR_PMU_ROLES; role++)
		counts.events[role] = fmin(round(seen->events[role] * scale), FORMULA_MAX_COUNT);
	counts.local_ns = counts.remote_ns;
	counts.events[PMU_LOCAL_LINES] = (1 - share) * counts.events[PMU_LINES];
	counts.events[PMU_LINES] -= counts.events[PMU_LOCAL_LINES];
	return counts;
}

/* The least that is added, by the lines that a core keeps in flight and that the link carries. */
static double least_added(const struct cpu_constants *cpu, const struct observation *seen,
			  const struct memory *memory)
{
	struct core_counts counts = reading_of(seen, memory->share);
	double extra_ns = memory->latency_ns - seen->latency_ns, least = -INFINITY;
	double bytes = memory->share * seen->events[PMU_LINES] * LINE_BYTES;
	double floor_ns =
		extra_ns > 0 ? formula_floor_ns(&cpu->formula, &counts, round(extra_ns)) : 0;

	/* With more of it local than when it was seen, a program may well get faster. */
	if (floor_ns > 0)
		least = floor_ns / READING_NS * seen->cycles_s / seen->whole_s;
	return bytes && memory->bytes_per_s
		       ? fmax(least, bytes / memory->bytes_per_s / seen->wall_s - 1)
		       : least;
}

static void add_range(const struct cpu_constants *cpu, uint32_t roles,
		      struct prediction *prediction)
{
	const struct error_range *range = roles & PMU_ROLE(STALL) ? &cpu->range : &cpu->load_range;
	double ratio = prediction->time_ratio;
	/* The range is that of a slowdown, so a speed-up is turned round for it. */
	double added = fmax(ratio, 1 / ratio) - 1;
	double low = 1 + added * range->low, high = 1 + added * range->high;

	prediction->low = !range->low ? NAN : ratio < 1 ? 1 / high : low;
	prediction->high = !range->low ? NAN : ratio < 1 ? 1 / low : high;
}

struct prediction predict(const struct cpu_constants *cpu, const struct observation *seen,
			  const struct memory *memory)
{
	struct core_counts counts = reading_of(seen, 1);
	struct exposure exposure = formula_exposure(&cpu->formula, &counts);
	double mean_ns =
		memory->share * memory->latency_ns + (1 - memory->share) * memory->other_ns;
	double growth =
		(mean_ns / seen->latency_ns - 1) * seen->cycles_s / seen->whole_s / READING_NS;
	double added = growth * formula_total(&exposure);
	double shortfall = fmax(least_added(cpu, seen, memory) - added, 0);
	struct prediction prediction = {
		.time_ratio = 1 + added + shortfall,
		.demand_loads = growth * exposure.demand_ns,
		.late_prefetches = growth * exposure.prefetch_ns + shortfall,
		.stores = growth * exposure.store_ns,
	};

	add_range(cpu, seen->roles, &prediction);
	return prediction;
}

int check_writes(const struct cpu_constants *cpu, const struct observation *seen,
		 const struct memory *memory)
{
	struct memory writing = *memory;
	double alone = predict(cpu, seen, memory).time_ratio, mixed;

	writing.bytes_per_s = memory->mixed_bytes_per_s ?: memory->bytes_per_s;
	mixed = predict(cpu, seen, &writing).time_ratio;
	if (mixed > (1 + HARMLESS_WRITES) * alone)
		return fail(
			"the tier is slower with writes, which no counter tells: with all its memory there, the program takes %.2f times as long if it only reads, and %.2f if it writes as much; give its share of reads, as in --reads 2:1",
			alone, mixed);
	return 0;
}

struct prediction predict_against(const struct cpu_constants *cpu, const struct observation *seen,
				  const struct memory *memory, double base_ns)
{
	struct prediction base = predict(cpu, seen, &(struct memory){ base_ns, .share = 1 });
	struct prediction there = predict(cpu, seen, memory);
	struct prediction prediction = {
		.time_ratio = there.time_ratio / base.time_ratio,
		.demand_loads = (there.demand_loads - base.demand_loads) / base.time_ratio,
		.late_prefetches = (there.late_prefetches - base.late_prefetches) / base.time_ratio,
		.stores = (there.stores - base.stores) / base.time_ratio,
	};

	add_range(cpu, seen->roles, &prediction);
	return prediction;
}

void prediction_to_json(const struct prediction *prediction, json_object *object)
{
	json_object *causes;

	json_put_double(object, "time_ratio", prediction->time_ratio);
	json_put_double(object, "low", prediction->low);
	json_put_double(object, "high", prediction->high);
	causes = json_put_object(object, "causes");
	json_put_double(causes, "demand_loads", prediction->demand_loads);
	json_put_double(causes, "late_prefetches", prediction->late_prefetches);
	json_put_double(causes, "stores", prediction->stores);
}

struct path ratio_text(json_object *object)
{
	double ratio = json_get_double(object, "time_ratio");

	if (!json_get(object, "low"))
		return path("%.2f", ratio);
	return path("%.2f (%.2f to %.2f)", ratio, json_get_double(object, "low"),
		    json_get_double(object, "high"));
}
