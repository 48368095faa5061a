/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_COUNTERS_SAMPLER_H
#define TIEREMU_COUNTERS_SAMPLER_H

#include "machine/perf.h"

/* As perf_describe(), for the event that is sampled. */
int sampler_describe(const struct role_event *event, struct perf_event_attr *attr);
/* Opens and maps @event on @cpu, and closes it again. */
int sampler_probe(const struct role_event *event, int cpu);

#endif
