/* SPDX-License-Identifier: MIT */
/*
 * A recorder watches a run, and adds to its result. The run calls each in turn, and knows none by
 * name. Any of the functions may be NULL.
 */
#ifndef TIEREMU_JOB_RECORDER_H
#define TIEREMU_JOB_RECORDER_H

#include <stdio.h>

#include "job/run.h"

struct recorder {
	/* Each run has so many bytes for it, zeroed, and passes them as @state. */
	size_t state_bytes;
	/* The job exists, and the program waits at its gate. A failure ends the run. */
	int (*prepare)(struct run *run, void *state);
	/* The gate opens. This must take no time. */
	void (*start)(struct run *run, void *state, uint64_t now_ns);
	/* Each round of the module's probes, if the request is profiled. */
	void (*see_round)(struct run *run, void *state, const struct heat_round *round);
	/*
	 * At each row of the timeline, the last of which has run->finished, and at times between.
	 * Returns when to call it again at the latest, or WITH_NEXT_ROW.
	 */
	uint64_t (*read)(struct run *run, void *state, bool ends_row);
	/* Before the job ends, if prepare() went well. */
	void (*finish)(struct run *run, void *state);

	void (*settings_to_json)(const struct run *run, json_object *settings);
	/* For a run that has finished. @result has its "machine" and "warnings". */
	void (*to_json)(const struct run *run, const void *state, json_object *result);
	/* Its part of the summary. */
	void (*print)(FILE *stream, const struct run *run, json_object *result);
};

#define WITH_NEXT_ROW UINT64_MAX

/* Sets @at to each struct recording of @run. */
#define for_each_recording(at, run)                            \
	for (const struct recording *(at) = (run)->recordings; \
	     (at) < (run)->recordings + (run)->nr_recordings; (at)++)

/* Takes the next round, if there is one, and shows it to the recorders. */
bool next_round(struct run *run, struct heat_round *round);
/* For one recorder to ask another. */
void *recorder_state(const struct run *run, const struct recorder *recorder);

#endif
