// SPDX-License-Identifier: MIT
#include "machine/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_check_pmu(void)
{
	if (exists(sys_path(PMU_FOLDER "/cpu").s) || exists(sys_path(PMU_FOLDER "/cpu_core").s))
		return 0;
	return fail(
		"there is no PMU, as in most virtual machines; run on bare metal, or have the hypervisor pass the PMU through");
}

int perf_check_mask(const struct pmu_event *event)
{
	if (event->type != PERF_TYPE_RAW || !event->config1 ||
	    exists(sys_path(PMU_FOLDER "/cpu/format/offcore_rsp").s) ||
	    exists(sys_path(PMU_FOLDER "/cpu_core/format/offcore_rsp").s))
		return 0;
	return perf_check_pmu()
		       ?: fail("this kernel does not know this CPU's events, and would drop their offcore masks; boot a newer one");
}

int perf_describe(const struct role_event *event, struct perf_event_attr *attr)
{
	uint64_t type = event->code.type;

	if (event->pmu[0]) {
		if (read_u64(sys_path(PMU_FOLDER "/%s/type", event->pmu).s, &type))
			return fail(
				"there is no %s PMU, as in most virtual machines; run on bare metal, with it enabled in the firmware",
				event->pmu);
	} else if ((type == PERF_TYPE_RAW || type == PERF_TYPE_HARDWARE) && perf_check_pmu()) {
		return -1;
	}
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = type,
		.config = event->code.config,
		.config1 = event->code.config1,
		.config2 = event->code.config2,
		.bp_type = event->code.bp_type,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.enable_on_exec = 1,
		.inherit = 1,
		.exclude_kernel = 1,
	};
	return 0;
}

static int explain_refusal(const struct perf_event_attr *attr, const char *role)
{
	int needed = attr->exclude_kernel ? 2 : 1, error = errno, level;
	char text[16];

	read_text(sys_path("/proc/sys/kernel/perf_event_paranoid").s, text, sizeof(text));
	level = strtol(text, NULL, 10);
	errno = error;
	if (level > needed)
		return fail(
			"perf_event_paranoid=%d forbids the event for [%s]; run 'sudo sysctl kernel.perf_event_paranoid=%d'",
			level, role, needed);
	return fail(
		"the event for [%s] is forbidden, though perf_event_paranoid=%d allows it: %m; let perf_event_open through the container's seccomp or security policy",
		role, level);
}

static int explain(const struct perf_event_attr *attr, const char *role)
{
	switch (errno) {
	case EACCES:
	case EPERM:
		return explain_refusal(attr, role);
	case ENOSYS:
		return fail("this kernel has no perf_event; boot one with CONFIG_PERF_EVENTS");
	case EMFILE:
		return fail("too many open files for an event on each CPU; raise 'ulimit -Hn'");
	case ENOSPC:
		return fail("no debug register is free for [%s]; end the debugger that holds them",
			    role);
	case ENOENT:
	case ENODEV:
	case ENXIO:
	case EINVAL:
	case EOPNOTSUPP:
		return fail(
			"this CPU or kernel lacks the event for [%s]: %m; name another with 'profile --events FILE'",
			role);
	default:
		return fail("cannot open the event for [%s]: %m", role);
	}
}

/*
 * Several events on each of 200 CPUs pass the usual soft limit of 1024. They are moved above it,
 * and the limit is put back, since the program of the next pass would inherit a raised one.
 */
static int move_above_limit(int fd)
{
	struct rlimit limit;
	int moved;

	if (getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd < limit.rlim_cur / 2 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }))
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)limit.rlim_cur);
	setrlimit(RLIMIT_NOFILE, &limit);
	if (moved < 0)
		return fd;
	close(fd);
	return moved;
}

int perf_open(const struct perf_event_attr *attr, const char *role, pid_t pid, int cpu)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? explain(attr, role) : move_above_limit(fd);
}
