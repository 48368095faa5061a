// SPDX-License-Identifier: MIT
/* A profile as text, from its JSON. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "predict/outlook.h"
#include "recorders/profile/state.h"
#include "result/figures.h"

#define MAX_ROWS 12

static struct path percent(json_object *object, const char *key)
{
	double share = json_get_double(object, key);

	return isnan(share) ? path("-") : path("%.0f%%", 100 * share);
}

static struct path number(json_object *object, const char *key)
{
	double value = json_get_double(object, key);

	return isnan(value) ? path("-") : path("%.3g", value);
}

static struct path size(json_object *object, const char *key)
{
	return path("%s", json_get(object, key) ? size_text(json_get_u64(object, key)).s : "-");
}

static struct path curve_at(json_object *heat, int point)
{
	json_object *curve = json_get(heat, "curve");

	if (!curve)
		return path("-");
	return path("%.0f%%",
		    100 * json_object_get_double(json_object_array_get_idx(curve, point)));
}

static void print_traffic(FILE *stream, json_object *traffic)
{
	const char *basis = json_get_text(traffic, "basis");

	if (!json_get(traffic, "remote_access_ratio")) {
		print_row(stream, "traffic", "",
			  json_get_text(json_get(traffic, "reasons"), "remote_access_ratio"));
		return;
	}
	print_row(stream, "traffic", "",
		  path("%s local and %s remote (%s, %s)", size(traffic, "local_bytes").s,
		       size(traffic, "remote_bytes").s, basis, json_get_text(traffic, "source"))
			  .s);
	print_row(stream, "remote share", "",
		  path("%s of the traffic, %s of the capacity, %s of the bandwidth",
		       percent(traffic, "remote_access_ratio").s,
		       percent(traffic, "remote_capacity_ratio").s,
		       percent(traffic, "remote_bandwidth_ratio").s)
			  .s);
	if (json_get(traffic, "flops"))
		print_row(stream, "arithmetic", "",
			  path("%s flops, %s a byte (%s)", number(traffic, "flops").s,
			       number(traffic, "flops_per_byte").s, basis)
				  .s);
}

static void print_heat(FILE *stream, json_object *heat)
{
	if (!json_get(heat, "curve")) {
		print_row(stream, "heat", "", json_get_text(json_get(heat, "reasons"), "curve"));
		return;
	}
	print_row(stream, "heat", "",
		  path("%s accesses, %s of them remote (estimated, %s)", number(heat, "accesses").s,
		       number(heat, "remote_accesses").s, json_get_text(heat, "source"))
			  .s);
	print_row(stream, "", "",
		  path("the hottest 10, 25 and 50%% of the memory get %s, %s and %s",
		       curve_at(heat, 10).s, curve_at(heat, 25).s, curve_at(heat, 50).s)
			  .s);
}

static void print_prefetch(FILE *stream, json_object *prefetch)
{
	print_row(stream, "prefetch", "",
		  path("accuracy %s, coverage %s, excess traffic %s, gain %s (%s)",
		       percent(prefetch, "accuracy").s, percent(prefetch, "coverage").s,
		       percent(prefetch, "excess_traffic").s, percent(prefetch, "gain").s,
		       json_get_text(prefetch, "basis"))
			  .s);
}

static void print_camat(FILE *stream, json_object *camat)
{
	print_row(stream, "C-AMAT", "",
		  path("L1 %s to %s cycles, L2 %s to %s; kappa %s, stalled %s (%s)",
		       number(camat, "l1_camat_lower_cycles").s,
		       number(camat, "l1_camat_upper_cycles").s,
		       number(camat, "l2_camat_lower_cycles").s,
		       number(camat, "l2_camat_upper_cycles").s, number(camat, "kappa").s,
		       percent(camat, "stall_share").s, json_get_text(camat, "basis"))
			  .s);
}

static void print_phase_with(FILE *stream, json_object *phase, const char *more)
{
	fprintf(stream, "  %9s %8" PRIu64 " %10s %7s %8s%s  %s\n",
		time_text(1e9 * json_get_double(phase, "wall_s")).s, json_get_u64(phase, "calls"),
		size(phase, "peak_bytes").s,
		percent(json_get(phase, "traffic"), "remote_access_ratio").s,
		curve_at(json_get(phase, "heat"), 10).s, more,
		printable(json_get_text(phase, "tag")).s);
}

static void print_phase(FILE *stream, json_object *phase)
{
	print_phase_with(stream, phase, "");
}

static void print_phase_and_ic(FILE *stream, json_object *phase)
{
	double ic = json_get_double(phase, "ic");

	print_phase_with(stream, phase, path(" %6s", isnan(ic) ? "-" : path("%.2f", ic).s).s);
}

static struct line object_name(json_object *object)
{
	const char *site = json_get_text(object, "site"),
		   *function = json_get_text(object, "function");

	return printable(*function && strcmp(function, site) != 0
				 ? path("%.60s at %s", function, site).s
				 : site);
}

static void print_object(FILE *stream, json_object *object)
{
	fprintf(stream, "  %10s %6" PRIu64 " %9s %7s %9s  %s\n", size(object, "peak_bytes").s,
		json_get_u64(object, "allocations"),
		time_text(1e9 * json_get_double(object, "lifetime_s")).s,
		percent(object, "remote_share").s, percent(object, "access_share").s,
		object_name(object).s);
}

/* It takes up the rounding of the rows above, so that the column comes to 100%. */
static void print_rest(FILE *stream, json_object *result)
{
	json_object *objects = json_get(result, "objects");
	double rest = 100;

	if (!json_length(objects) || !json_get(json_get(result, "other_memory"), "access_share"))
		return;
	json_for_each(object, objects)
		if (object_index < MAX_ROWS)
			rest -= nearbyint(100 * json_get_amount(object, "access_share"));
	fprintf(stream, "  %44.0f%%  the rest: %ssmall objects, stacks and static data\n",
		fmax(rest, 0), json_length(objects) > MAX_ROWS ? "those, " : "");
}

/* As a shell needs it. */
static struct line quoted(const char *word)
{
	bool plain = !word[strspn(
		word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:+-")];
	struct path text = { "" };

	for (const char *at = word; !plain && *at; at++)
		text = *at == '\'' ? path("%s'\\''", text.s) : path("%s%c", text.s, *at);
	return printable(plain ? word : path("'%s'", text.s).s);
}

static void print_advice(FILE *stream, json_object *advice)
{
	fprintf(stream,
		"  %s: %s, %s with %s of the accesses%s%s; try --place %s, to save about %s of the remote ones\n",
		json_get_text(advice, "kind"), object_name(advice).s, size(advice, "peak_bytes").s,
		percent(advice, "access_share").s,
		json_get(advice, "phase") ? ", and more in " : "",
		printable(json_get_text(advice, "phase")).s,
		quoted(json_get_text(advice, "place")).s, percent(advice, "saved_share").s);
}

static void print_table(FILE *stream, json_object *rows, const char *head,
			void (*print)(FILE *stream, json_object *row))
{
	size_t count = json_object_array_length(rows);

	if (count)
		fprintf(stream, "\n%s", head);
	for (size_t i = 0; i < count && i < MAX_ROWS; i++)
		print(stream, json_object_array_get_idx(rows, i));
	if (count > MAX_ROWS)
		fprintf(stream, "  and %zu more, in run.json\n", count - MAX_ROWS);
}

void print_profile(FILE *stream, json_object *result)
{
	static const struct {
		const char *key;
		void (*print)(FILE *stream, json_object *part);
	} parts[] = { { "traffic", print_traffic },
		      { "heat", print_heat },
		      { "prefetch", print_prefetch },
		      { "camat", print_camat } };
	bool has_ic = json_get(json_get(result, "ic"), "mean");

	print_row(stream, "footprint", "",
		  path("%s at its peak (%s)", size(result, "peak_bytes").s,
		       json_get_text(json_get(result, "basis"), "peak_bytes"))
			  .s);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (json_get(result, parts[i].key))
			parts[i].print(stream, json_get(result, parts[i].key));
	print_table(stream, json_get(result, "phases"),
		    path("       time    calls       peak  remote  top 10%%%s  phase\n",
			 has_ic ? "     IC" : "")
			    .s,
		    has_ic ? print_phase_and_ic : print_phase);
	print_table(stream, json_get(result, "objects"),
		    "        size  count  lifetime  remote  accesses  object\n", print_object);
	print_rest(stream, result);
	print_table(stream, json_get(result, "advice"), "", print_advice);
	if (json_get(result, "advice_note"))
		fprintf(stream, "%s  %s\n", json_length(json_get(result, "advice")) ? "" : "\n",
			printable(json_get_text(result, "advice_note")).s);
	fputc('\n', stream);
	print_outlook(stream, json_get(result, "prediction"));
	json_object_object_foreach(json_get(json_get(result, "profile"), "left_out"), part, reason)
		fprintf(stream, "  left out: %s: %s\n", part, json_object_get_string(reason));
}
