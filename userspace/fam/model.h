/* SPDX-License-Identifier: MIT */
/* The systems that one trace is run through: the first as it was set, and those of the sweeps. */
#ifndef TIEREMU_FAM_MODEL_H
#define TIEREMU_FAM_MODEL_H

#include "fam/design.h"
#include "fam/placement.h"

#define SYSTEMS_MAX 65

struct system {
	struct fam_settings settings;
	/* The setting that its sweep changes, or NULL. */
	const char *swept;
	/* Systems that differ only beyond the caches share one, which the first of them owns. */
	struct node *node;
	struct system *next_of_node;
	struct placement placement;
	struct design designs[DESIGNS];
	uint64_t local_transfers;
};

/* Starts as zeros. */
struct model {
	struct system *systems[SYSTEMS_MAX];
	int count;
};

/* Before the first record. Fails if the settings do not suit each other. */
int model_add(struct model *model, const struct fam_settings *settings, const char *swept);
void model_run(struct model *model, const uint64_t *records, size_t count);
void model_free(struct model *model);

/* Gathers records, for a source that makes them one by one. Starts as zeros but for @model. */
struct feed {
	struct model *model;
	size_t count;
	uint64_t records[4096];
};

void feed_flush(struct feed *feed);

static inline void feed_put(struct feed *feed, uint64_t record)
{
	feed->records[feed->count++] = record;
	if (feed->count == sizeof(feed->records) / sizeof(*feed->records))
		feed_flush(feed);
}

#endif
