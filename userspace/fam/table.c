// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "fam/result.h"

static struct quantity_text shown(const char *format, double value)
{
	struct quantity_text text = { "-" };

	if (!isnan(value))
		snprintf(text.s, sizeof(text.s), format, value);
	return text;
}

static struct quantity_text hit_rate(json_object *parent, const char *key)
{
	return shown("%.1f%%", 100 * json_get_double(json_get(parent, key), "hit_rate"));
}

static json_object *design_of(json_object *system, enum design_kind kind)
{
	return json_get(json_get(system, "designs"), design_names[kind]);
}

static struct quantity_text latency(json_object *design)
{
	return shown("%.0f ns", json_get_double(design, "mean_latency_ns"));
}

static struct quantity_text times(json_object *design, const char *key)
{
	return shown("%.2fx", json_get_double(design, key));
}

static void print_designs(json_object *result)
{
	static const char row[] = "  %-9s%-9s %-12s%-12s%-13s%-10s%s\n";

	printf(row, "", "mean", "latency", "gain", "translation", "metadata",
	       "translation's share");
	printf(row, "design", "latency", "over e-fam", "over i-fam", "hits", "hits",
	       "of the pool's requests");
	for (int kind = 0; kind < DESIGNS; kind++) {
		json_object *design = design_of(result, kind);

		printf(row, design_names[kind], latency(design).s,
		       times(design, "latency_over_e_fam").s, times(design, "gain_over_i_fam").s,
		       hit_rate(design, "translation").s, hit_rate(design, "metadata").s,
		       shown("%.1f%%", 100 * json_get_double(design, "translation_share")).s);
	}
}

static struct quantity_text value_of(json_object *point)
{
	const char *unit = json_get_text(point, "unit");
	double value = json_get_double(point, "value");

	if (strcmp(unit, "bytes") == 0)
		return size_text(value);
	if (strcmp(unit, "ns") == 0)
		return time_text(value);
	if (strcmp(unit, "Hz") == 0)
		return shown("%g GHz", value / 1e9);
	return shown(*unit ? "%g%%" : "%.0f", value);
}

static void print_sweeps(json_object *points)
{
	static const char row[] = "  %-25s%-10s %-10s %-10s %-10s %s\n";
	const char *last = "";

	json_for_each(point, points) {
		const char *setting = json_get_text(point, "setting");

		if (strcmp(setting, last) != 0) {
			putchar('\n');
			printf(row, setting, design_names[E_FAM], design_names[I_FAM],
			       design_names[DEACT_W], design_names[DEACT_N], "deact-n's gain");
		}
		last = setting;
		printf(row, value_of(point).s, latency(design_of(point, E_FAM)).s,
		       latency(design_of(point, I_FAM)).s, latency(design_of(point, DEACT_W)).s,
		       latency(design_of(point, DEACT_N)).s,
		       times(design_of(point, DEACT_N), "gain_over_i_fam").s);
	}
}

void fam_print(json_object *result)
{
	json_object *node = json_get(result, "node");

	puts(json_get_text(result, "note"));
	printf("%.0f accesses, to %s of local memory and %s of the pool.\n",
	       json_get_double(node, "accesses"), size_text(json_get_u64(node, "local_bytes")).s,
	       size_text(json_get_u64(node, "pool_bytes")).s);
	printf("Hits: TLBs %s and %s; caches %s, %s and %s.\n\n", hit_rate(node, "l1_tlb").s,
	       hit_rate(node, "l2_tlb").s, hit_rate(node, "l1").s, hit_rate(node, "l2").s,
	       hit_rate(node, "l3").s);
	print_designs(result);
	print_sweeps(json_get(result, "sweeps"));
}
