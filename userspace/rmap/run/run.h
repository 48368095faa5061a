/* SPDX-License-Identifier: MIT */
/* One program under rmap-run. */
#ifndef RMAP_RUN_H
#define RMAP_RUN_H

#include <time.h>

#include "result/folder.h"
#include "result/rank.h"
#include "rmap/client/core/run_stats.h"
#include "rmap/client/core/settings.h"

struct rmap_run {
	char **command;
	struct settings settings;
	/* As given, or NULL for a server of its own. */
	const char *servers, *token_file;
	uint64_t min_bytes, server_bytes, interval_ns;
	const char *provider, *out;
	bool as_json;
	struct rank rank;
	struct wire_text provider_used;

	time_t started_at;
	bool finished;
	int exit_status;
	uint64_t wall_ns, high_water_bytes;
	/*
	 * Over all processes. Peaks are the greater of any one's, and of the sums at each interval.
	 */
	struct rmap_stats total;
	unsigned long preloads, processes;
};

/* Starts rmap-server on loopback, and fills in its address and token. Returns its process. */
pid_t own_server_start(const struct rmap_run *run, struct wire_text *address,
		       struct path *token_file);
void own_server_stop(pid_t server);

void tally_run_stats(struct rmap_run *run, const struct run_stats *run_stats);
void tally_add_row(const struct rmap_run *run, struct folder *folder, uint64_t ns);
json_object *rmap_run_to_json(const struct rmap_run *run);
void rmap_run_summarize(const struct rmap_run *run, json_object *result);

#endif
