/* SPDX-License-Identifier: MIT */
/* Whether a job met the link that was modelled. */
#ifndef TIEREMU_JOB_LINK_VERDICT_H
#define TIEREMU_JOB_LINK_VERDICT_H

#include "base/files.h"
#include "machine/job.h"
#include "machine/link_model.h"

uint64_t link_written_bytes(const struct job_stats *stats);
/* Whether most of its traffic went by with no word of how much of it was written back. */
bool mix_is_unknown(const struct job_stats *stats);
/* The cause and the remedy if it did not; else empty. */
struct path why_link_not_emulated(const struct link_model *link, const struct job_stats *stats,
				  double seconds);

#endif
