// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lbench/commands.h"
#include "lbench/report.h"

#define NOT_STARTED "a signal came before the traffic began"
/* Below this share of the ask, the summary names a remedy. */
#define SHORTFALL 0.95

static double achieved_rate(const struct injection *injection)
{
	return injection->count.ns ? traffic_rate(injection->count) : NAN;
}

static double asked_rate(const struct injection *injection)
{
	return injection->range.period_ns ? injection->means.asked_bytes_per_s
					  : injection->plan.bytes_per_s;
}

static double asked_loi(const struct injection *injection)
{
	return injection->range.period_ns ? round(100 * injection->means.asked) / 100
					  : injection->loi;
}

static double achieved_loi(const struct injection *injection)
{
	if (injection->range.period_ns)
		return injection->means.achieved;
	if (injection->calibration)
		return calibration_loi(injection->calibration, achieved_rate(injection));
	return injection->loi == 0 ? 0 : NAN;
}

static struct basis_text basis(const struct injection *injection)
{
	if (injection->calibration)
		return calibration_basis(injection->calibration);
	return (struct basis_text){ "no traffic" };
}

static struct idset cpus_used(const struct traffic_plan *plan)
{
	struct idset used = { 0 };
	unsigned int taken = 0;

	idset_for_each(cpu, &plan->cpus)
		if (taken++ < plan->threads)
			idset_add(&used, cpu);
	return used;
}

void injection_print_json(const struct injection *injection)
{
	const struct traffic_plan *plan = &injection->plan;
	json_object *object OWNED_JSON = json_object_new_object();
	struct idset cpus = cpus_used(plan);

	json_put_text(object, "kernel", plan->kernel->name);
	json_put_text(object, "loop", loop_name(plan->loop));
	json_put_u64(object, "threads", plan->threads);
	json_put_u64(object, "flops", plan->flops);
	json_put_idset(object, "cpus", &cpus);
	json_put_idset(object, "nodes", &injection->site->nodes);
	json_put_u64(object, "size_bytes", injection->site->size_bytes);
	json_put_double(object, "cache_bytes", injection->site->cache_bytes ?: NAN);
	json_put_double(object, "wall_s", (double)injection->count.ns / NS_PER_S);
	json_put_u64(object, "bytes", injection->count.bytes);
	json_put_double(object, "bytes_per_s", round(achieved_rate(injection)));
	if (plan->bytes_per_s)
		json_put_double(object, "asked_bytes_per_s", round(asked_rate(injection)));
	if (!isnan(injection->loi)) {
		json_put_double(object, "loi_asked", asked_loi(injection));
		json_put_double(object, "loi_achieved", round(100 * achieved_loi(injection)) / 100);
		json_put_text(object, "loi_basis", basis(injection).s);
		loi_range_to_json(&injection->range, object);
	}
	json_put_text(object, "reason", injection->count.ns ? NULL : NOT_STARTED);
	json_print(object);
}

void injection_print_text(const struct injection *injection)
{
	const struct traffic_plan *plan = &injection->plan;
	struct idset cpus = cpus_used(plan);

	if (!injection->count.ns) {
		puts("No figures: " NOT_STARTED);
		return;
	}
	printf("%s for %s\n", rate_text(achieved_rate(injection)).s,
	       time_text(injection->count.ns).s);
	if (!isnan(injection->loi))
		printf("LoI %.1f, of %g asked. Basis: %s\n", achieved_loi(injection),
		       asked_loi(injection), basis(injection).s);
	if (injection->range.period_ns)
		printf("Those are means: seed %" PRIu64 " drew a level from %g to %g every %s.\n",
		       injection->range.seed, injection->range.low, injection->range.high,
		       time_text(injection->range.period_ns).s);
	if (!plan->threads)
		return;
	printf("threads %u, CPUs %s, node %s, size %s, flops %u, kernel %s, loop %s\n",
	       plan->threads, idset_text(&cpus).s, idset_text(&injection->site->nodes).s,
	       size_text(injection->site->size_bytes).s, plan->flops, plan->kernel->name,
	       loop_name(plan->loop) ?: "each in turn");
	if (achieved_rate(injection) < SHORTFALL * asked_rate(injection))
		printf("That is short of the %s asked: give more --cpus, or idle ones.\n",
		       rate_text(asked_rate(injection)).s);
	print_cache_note(injection->site);
}
