// SPDX-License-Identifier: GPL-2.0
#include "core/job.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void __init compare_name(struct tracepoint *point, void *argument)
{
	struct search *search = argument;

	if (!strcmp(point->name, search->name))
		search->found = point;
}

/* One of the kernel's own, which need not be exported; or NULL. */
struct tracepoint *__init tracepoint_named(const char *name)
{
	struct search search = { name };

	for_each_kernel_tracepoint(compare_name, &search);
	return search.found;
}
