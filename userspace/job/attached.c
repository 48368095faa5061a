// SPDX-License-Identifier: MIT
#include "job/attached.h"

#include <sys/param.h>

#include "job/program.h"
#include "machine/cgroup.h"

#define POLL_NS (100 * NS_PER_MS)

bool attached_wait(struct run *run, uint64_t start_ns, uint64_t deadline_ns)
{
	uint64_t end_ns = run->duration_ns ? start_ns + run->duration_ns : UINT64_MAX;
	struct path cgroup;

	if (program_await_stop(MIN(MIN(deadline_ns, end_ns), now_ns() + POLL_NS)) ||
	    now_ns() >= end_ns || job_read_cgroup(run->request.name, &cgroup))
		return true;
	run->target_ended = cgroup_count_pids(cgroup.s) <= 0;
	return run->target_ended;
}
