/* SPDX-License-Identifier: MIT */
/* What the kernel says of a job's faults and memory pressure, and who served the faults. */
#ifndef TIEREMU_PAGING_H
#define TIEREMU_PAGING_H

#include "job/describe.h"

/* Running totals of the job's cgroup. */
struct paging {
	uint64_t major_faults;
	/* Page cache that was evicted, and needed again. */
	uint64_t file_refaults;
	/* Swapped-out pages that came from no device. */
	uint64_t zswap_pages;
	uint64_t zero_pages;
	uint64_t oom_kills;
	/* The times that its own cap, and not the machine, left it no memory. */
	uint64_t ooms_at_cap;
	/* Pages that were evicted since the local tier, and not the cap, was full. */
	uint64_t crowded_out_pages;
	/* Its --pool or NO_LIMIT, and the times that it met that, or a limit above it. */
	uint64_t limit_bytes;
	uint64_t limit_refusals;
	bool has_pressure;
	/* The time that some, and all, of its tasks were stalled on memory. */
	uint64_t pressure_some_ns;
	uint64_t pressure_full_ns;
};

/* Leaves @paging as it was if the cgroup has gone. */
void paging_read(const char *job, struct paging *paging);
/* Adds to the figures and warnings of job_to_json(). */
void paging_to_json(const struct paging *paging, const struct job_view *view, json_object *result);
void print_paging(FILE *stream, const struct paging *paging, const struct job_view *view,
		  uint64_t wall_ns);

#endif
