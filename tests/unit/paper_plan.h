/* SPDX-License-Identifier: MIT */
/* A plan for a shipped CPU, as if every event of its file had opened. */
#ifndef TIEREMU_PAPER_PLAN_H
#define TIEREMU_PAPER_PLAN_H

#include "counters/events.h"
#include "machine/prefetchers.h"
#include "scratch.h"

#define ALL_PARTS ((1U << NR_PARTS) - 1)

/* Family, model and stepping. */
#define HASWELL 6, 0x3f, 2
#define BROADWELL 6, 0x4f, 1
#define SKYLAKE 6, 0x55, 4
#define CASCADE_LAKE 6, 0x55, 7
#define ICE_LAKE 6, 0x6a, 6
#define SAPPHIRE_RAPIDS 6, 0x8f, 8
#define EMERALD_RAPIDS 6, 0xcf, 2
#define GRANITE_RAPIDS 6, 0xad, 1
#define ZEN2 0x17, 0x31, 0
#define ZEN3 0x19, 0x01, 1
#define ZEN4 0x19, 0x11, 1
#define ZEN5 0x1a, 0x02, 1

static struct events events;
static struct plan plan;

/* The machine has the CPUs 0, 2 and 5. */
static inline void plan_for(int family, int model, int stepping, unsigned int parts,
			    const char *no_root)
{
	memset(&events, 0, sizeof(events));
	plan = (struct plan){ .events = &events };
	put_cpu(family, model, stepping);
	CHECK(!cpu_file_find(FOR_PROFILER, &events.file) && !idset_parse("0,2,5", &events.cpus));
	for (int role = 0; role < NR_ROLES; role++)
		if (!events.file.roles[role].code.present)
			events.unusable[role] = printable(path("no [%s]", role_names[role]).s);
	events.prefetchers_stay_on = printable(prefetchers_check() ? last_error() : no_root ?: "");
	passes_plan(&plan, parts);
}

#endif
