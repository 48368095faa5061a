/* SPDX-License-Identifier: MIT */
/* Whether a job's memory was where its cap would have it. */
#ifndef TIEREMU_CAP_H
#define TIEREMU_CAP_H

#include "job/describe.h"

/* The cause and the remedy, if its time does not stand for its cap; else empty. */
struct line why_cap_failed(const struct job_view *view);
/* Warns of what is less than that, too. */
void doubt_placement(const struct job_view *view, json_object *warnings);

#endif
