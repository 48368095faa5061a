// SPDX-License-Identifier: MIT
/* A run under rmap-run as JSON, in the keys of `tieremu run`, and as the summary. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "machine/machine.h"
#include "result/figures.h"
#include "result/heading.h"
#include "rmap/run/run.h"

static void put_settings(const struct rmap_run *run, json_object *settings)
{
	const struct settings *own = &run->settings;
	json_object *rmap, *servers;

	json_put_text(settings, "mode", "rmap");
	json_put_u64(settings, "local_bytes", own->local_bytes);
	json_put_double(settings, "interval_s", run->interval_ns / 1e9);
	rmap = json_put_object(settings, "rmap");
	json_put_u64(rmap, "chunk_bytes", own->chunk_bytes);
	json_put_u64(rmap, "min_size_bytes", run->min_bytes);
	json_put_text(rmap, "spread", own->spread == RMAP_SPREAD_EVEN ? "even" : "capacity");
	json_put_text(rmap, "provider", run->provider_used.s);
	json_put_text(rmap, "token_file", run->token_file);
	servers = json_put_array(rmap, "servers");
	for (int i = 0; run->servers && i < own->server_count; i++)
		json_object_array_add(servers,
				      json_object_new_string(place_text(&own->servers[i]).s));
}

static void put_figures(const struct rmap_run *run, json_object *result)
{
	const struct rmap_stats *total = &run->total;
	const char *peak_basis = run->processes > 1 ? "estimated" : "counted";

	json_put_object(result, "basis");
	json_put_object(result, "reasons");
	put_figure(result, "peak_bytes", total->peak_used_bytes, peak_basis, NULL);
	put_figure(result, "peak_local_bytes", total->peak_local_bytes, peak_basis, NULL);
	put_figure(result, "peak_remote_bytes", total->peak_remote_bytes, peak_basis, NULL);
	put_figure(result, "peak_resident_bytes", run->high_water_bytes, "counted", NULL);
	put_figure(result, "remote_accesses", 0, NULL, "rMap makes no remote loads");
	put_figure(result, "allocations", total->allocations, "counted", NULL);
	put_figure(result, "faults", total->faults, "counted", NULL);
	put_figure(result, "major_faults", total->major_faults, "counted", NULL);
	put_figure(result, "swap_in_bytes", total->fetched_bytes, "counted", NULL);
	put_figure(result, "prefetched_bytes", total->prefetched_bytes, "counted", NULL);
	put_figure(result, "swap_out_bytes", total->stored_bytes, "counted", NULL);
	put_figure(result, "link_bytes", total->fetched_bytes, "counted", NULL);
	put_figure(result, "achieved_request_latency_ns", total->fetch_ns / (total->fetches ?: 1),
		   "counted", total->fetches ? NULL : "nothing was fetched");
}

static void put_warnings(const struct rmap_run *run, json_object *warnings)
{
	const struct rmap_stats *total = &run->total;

	if (!run->preloads)
		add_warning(
			warnings,
			"nothing was remote: the program is static or set-user-ID, and loads no library");
	else if (!total->allocations && !total->failed_allocations)
		add_warning(warnings,
			    "nothing was remote: no allocation reached %s; lower --min-size",
			    size_text(run->min_bytes).s);
	if (total->failed_allocations)
		add_warning(warnings, "%" PRIu64 " of the large allocations failed",
			    total->failed_allocations);
	if (total->surrendered_bytes)
		add_warning(
			warnings,
			"%s left the budget and stayed local, since the program protected, locked or cut up that memory",
			size_text(total->surrendered_bytes).s);
	if (run->processes > 1 && total->peak_local_bytes > run->settings.local_bytes)
		add_warning(warnings, "--local holds for each process, and %lu used rMap",
			    run->processes);
	if (run->processes > RUN_STATS_SLOTS)
		add_warning(warnings, "only the first %d processes were counted", RUN_STATS_SLOTS);
}

json_object *rmap_run_to_json(const struct rmap_run *run)
{
	json_object *result = result_heading(basename(run->command[0]), run->command,
					     run->started_at, run->finished);

	put_settings(run, json_put_object(result, "settings"));
	rank_to_json(&run->rank, result);
	host_to_json(json_put_object(result, "machine"));
	if (!run->finished)
		return result;
	json_put_u64(result, "exit_status", run->exit_status);
	json_put_double(result, "wall_s", run->wall_ns / 1e9);
	put_figures(run, result);
	put_warnings(run, json_put_array(result, "warnings"));
	return result;
}

void rmap_run_summarize(const struct rmap_run *run, json_object *result)
{
	const struct rmap_stats *total = &run->total;

	if (run->as_json) {
		json_write(STDERR_FILENO, result);
		return;
	}
	if (machine_is_emulated())
		fputs("rmap-run: " EMULATED_NOTE "\n", stderr);
	fprintf(stderr, "rmap-run: %s ended with status %d after %s\n",
		printable(basename(run->command[0])).s, run->exit_status,
		time_text(run->wall_ns).s);
	print_row(stderr, "", "asked", "achieved");
	print_row(stderr, "local memory", size_text(run->settings.local_bytes).s,
		  path("%s at its peak, of %s resident", size_text(total->peak_local_bytes).s,
		       size_text(run->high_water_bytes).s)
			  .s);
	print_row(stderr, "remote memory", "the rest",
		  path("%s at its peak", size_text(total->peak_remote_bytes).s).s);
	print_row(stderr, "traffic", run->provider_used.s,
		  path("%s in and %s out; %" PRIu64 " faults waited for a server",
		       size_text(total->fetched_bytes).s, size_text(total->stored_bytes).s,
		       total->major_faults)
			  .s);
	print_warnings(stderr, json_get(result, "warnings"));
	if (run->out)
		fprintf(stderr, "  The result is in %s\n", printable(run->out).s);
}
