// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/param.h>

#include "base/units.h"
#include "config/tier_file.h"
#include "fam/result.h"

/* Fewer, and the misses of caches that start empty weigh much. */
#define FEW_ACCESSES 100000

void fam_warn(json_object *result, const char *text)
{
	json_object_array_add(json_get(result, "warnings"), json_object_new_string(text));
}

static double ratio(double part, double whole)
{
	return whole ? part / whole : NAN;
}

static double hit_rate(struct hits counts)
{
	return ratio(counts.hits, counts.hits + counts.misses);
}

static void put_hits(json_object *parent, const char *key, struct hits counts)
{
	json_object *object = json_put_object(parent, key);

	json_put_u64(object, "hits", counts.hits);
	json_put_u64(object, "misses", counts.misses);
	json_put_double(object, "hit_rate", hit_rate(counts));
}

static void put_node(const struct system *system, json_object *object)
{
	static const char *const names[] = { "l1_tlb", "l2_tlb", "l1", "l2" };
	const struct node *node = system->node;

	json_put_u64(object, "accesses", node->accesses);
	json_put_u64(object, "instructions", node->instructions);
	json_put_u64(object, "cores_used", node->cores_used);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct hits sum = { 0 };

		for (const struct core *core = node->cores; core < node->cores + node->cores_used;
		     core++) {
			const struct lookaside *tables[] = { &core->tlbs[0], &core->tlbs[1],
							     &core->l1, &core->l2 };

			sum.hits += tables[i]->counts.hits;
			sum.misses += tables[i]->counts.misses;
		}
		put_hits(object, names[i], sum);
	}
	put_hits(object, "l3", node->l3.counts);
	json_put_u64(object, "walk_reads", node->walk_reads);
	json_put_u64(object, "local_transfers", system->local_transfers);
	json_put_u64(object, "local_bytes", system->placement.local_pages * FAM_PAGE_BYTES);
	json_put_u64(object, "pool_bytes", system->placement.pool_pages * FAM_PAGE_BYTES);
}

/* A write-back keeps nobody waiting, but a read of the page table does. */
static double mean_latency_ns(const struct design *design)
{
	return ratio(design->ns[TRANSFER_DATA] + design->ns[TRANSFER_PAGE_TABLE],
		     design->requests[TRANSFER_DATA]);
}

static uint64_t all_requests(const struct design *design)
{
	return design->requests[TRANSFER_DATA] + design->requests[TRANSFER_WRITE_BACK] +
	       design_translation_requests(design);
}

/* The time that the busiest resource needs, however well the rest overlaps with it. */
static double least_time_ns(const struct system *system, const struct design *design)
{
	const struct fam_settings *settings = &system->settings;
	double cores = system->node->cores_used, writes = design->requests[TRANSFER_WRITE_BACK];
	double waits = design->ns[TRANSFER_DATA] + design->ns[TRANSFER_PAGE_TABLE];
	double issuing = 1e9 * system->node->instructions / settings->issue_width / settings->hz;
	double in_banks =
		(all_requests(design) - writes) * settings->read_ns + writes * settings->write_ns;

	return fmax(fmax(issuing, waits / settings->core_outstanding) / cores,
		    fmax(in_banks / settings->banks,
			 (waits + design->ns[TRANSFER_WRITE_BACK]) / settings->pool_outstanding));
}

static void put_design(const struct system *system, enum design_kind kind, json_object *object)
{
	const struct design *design = &system->designs[kind];
	const struct stu *stu = &design->stu;
	double latency_ns = mean_latency_ns(design);
	json_object *requests;

	json_put_double(object, "mean_latency_ns", latency_ns);
	json_put_double(object, "latency_over_e_fam",
			latency_ns / mean_latency_ns(&system->designs[E_FAM]));
	json_put_double(object, "gain_over_i_fam",
			mean_latency_ns(&system->designs[I_FAM]) / latency_ns);
	json_put_double(
		object, "mean_write_back_ns",
		ratio(design->ns[TRANSFER_WRITE_BACK], design->requests[TRANSFER_WRITE_BACK]));
	json_put_double(object, "least_time_ns", least_time_ns(system, design));
	put_hits(object, "translation",
		 kind == I_FAM ? stu->cache.counts : design->translations.counts);
	put_hits(object, "metadata", stu->cache.counts);
	json_put_double(object, "translation_share",
			ratio(design_translation_requests(design), all_requests(design)));
	requests = json_put_object(object, "requests");
	json_put_u64(requests, "data", design->requests[TRANSFER_DATA]);
	json_put_u64(requests, "write_back", design->requests[TRANSFER_WRITE_BACK]);
	json_put_u64(requests, "node_walk", design->requests[TRANSFER_PAGE_TABLE]);
	json_put_u64(requests, "system_walk", stu->walk_reads);
	json_put_u64(requests, "metadata", stu->metadata_reads);
	json_put_u64(requests, "bitmap", stu->bitmap_reads);
}

static void put_system(const struct system *system, json_object *object)
{
	json_object *designs = json_put_object(object, "designs");

	for (int kind = 0; kind < DESIGNS; kind++)
		put_design(system, kind, json_put_object(designs, design_names[kind]));
	put_node(system, json_put_object(object, "node"));
}

static bool crowds_pool(const struct system *system)
{
	uint64_t pages = system->placement.pool_pages + system->placement.local_pages;

	return pages * FAM_PAGE_BYTES > system->settings.pool_bytes / 2;
}

void fam_put_figures(const struct model *model, json_object *result)
{
	const struct system *first = model->systems[0];
	uint64_t remote = first->designs[E_FAM].requests[TRANSFER_DATA];
	bool is_crowded = crowds_pool(first), is_too_slow = false;
	json_object *sweeps;

	put_system(first, result);
	fam_settings_to_json(&first->settings, json_put_object(result, "settings"));
	sweeps = json_put_array(result, "sweeps");
	for (int i = 1; i < model->count; i++) {
		const struct system *system = model->systems[i];
		json_object *point = json_append_object(sweeps);

		fam_setting_to_json(&system->settings, system->swept, point);
		put_system(system, point);
		is_crowded |= crowds_pool(system);
	}
	if (!remote)
		fam_warn(result,
			 "no access reached the pool, so there is no latency and no tier file");
	else if (remote < FEW_ACCESSES)
		fam_warn(result, "few accesses reached the pool, so first touches weigh much");
	if (is_crowded)
		fam_warn(
			result,
			"the trace fills over half of the pool, so some pages coincide; raise pool.size");
	for (int kind = 0; kind < DESIGNS; kind++)
		is_too_slow |= mean_latency_ns(&first->designs[kind]) > MAX_LATENCY_NS;
	if (is_too_slow)
		fam_warn(result, "a latency is over 100 us, so 'run' will refuse its tier file");
}
