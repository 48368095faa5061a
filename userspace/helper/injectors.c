// SPDX-License-Identifier: MIT
#include "helper/injectors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/meter.h"
#include "helper/request.h"
#include "machine/cgroup.h"
#include "machine/process.h"

/* The module's sensor first has to find that the probe's array is larger than the cache. */
#define PROBE_SETTLE_NS (500 * NS_PER_MS)
#define PROBE_IDLE_NS NS_PER_S

static void exec_lbench(const struct injectors *injectors, const struct job_request *request,
			const char *cgroup, int ready_fd, int meter_fd)
{
	const struct loi_range *range = &request->loi_range;
	struct path program = beside_program("lbench");
	struct path load = request->ic	      ? path("--threads=1")
			   : range->period_ns ? path("--loi=%f..%f", range->low, range->high)
					      : path("--loi=%f", request->loi);
	/* Loops that are equally fast alone are not equally slowed, and an IC must repeat. */
	const char *loop = request->ic ? "--loop=streams" : "--loop=auto";
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(injectors->output_fd, STDOUT_FILENO);
	dup2(injectors->error_fd, STDERR_FILENO);
	fcntl(ready_fd, F_SETFD, 0);
	fcntl(meter_fd, F_SETFD, 0);
	if (cgroup_enter(cgroup, getpid()))
		_exit(report_error(1));
	/* With no range, the arguments end before its flags. */
	execl(program.s, "lbench", load.s, loop, "--cpus", idset_text(&request->injector_cpus).s,
	      "--duration", "0", "--json", "--ready-fd", path("%d", ready_fd).s, "--meter-fd",
	      path("%d", meter_fd).s, range->period_ns ? "--seed" : NULL,
	      path("%" PRIu64, range->seed).s, "--loi-period",
	      path("%" PRIu64 "ns", range->period_ns).s, NULL);
	fprintf(stderr, "cannot run %s: %m; build it with make\n", program.s);
	_exit(127);
}

/* Ends lbench. Returns what it printed, or NULL with its complaint as the error. */
static json_object *collect(struct injectors *injectors)
{
	json_object *result = NULL;
	char said[ERROR_MAX], *last;
	int status = 0;

	kill(injectors->pid, SIGTERM);
	waitpid(injectors->pid, &status, 0);
	if (!status)
		result = json_load(path("/proc/self/fd/%d", injectors->output_fd).s);
	read_text(path("/proc/self/fd/%d", injectors->error_fd).s, said, sizeof(said));
	last = strrchr(said, '\n');
	if (said[0])
		record_error("%s", last ? last + 1 : said);
	else
		record_error("lbench ended with status %d; try it alone, as 'lbench --loi 10'",
			     exit_status_of(status));
	close(injectors->output_fd);
	close(injectors->error_fd);
	return result;
}

static int time_idle_link(int meter_fd)
{
	struct meter *meter = meter_map(meter_fd);
	uint64_t bytes, start;

	if (!meter)
		return -1;
	sleep_ns(PROBE_SETTLE_NS);
	start = now_ns();
	bytes = meter->bytes;
	sleep_ns(PROBE_IDLE_NS);
	bytes = meter->bytes - bytes;
	meter->idle_bytes_per_s = (double)bytes * NS_PER_S / (now_ns() - start);
	meter_unmap(meter);
	return bytes ? 0 : fail("the probe got no CPU time; give it idle --injector-cpus");
}

int injectors_start(struct injectors *injectors, const struct job_request *request,
		    const char *cgroup, int *meter_fd)
{
	struct line cause;
	int ready[2];
	bool flows;
	char byte;

	*meter_fd = meter_create();
	if (*meter_fd < 0)
		return -1;
	injectors->output_fd = memfd_create("lbench", MFD_CLOEXEC);
	injectors->error_fd = memfd_create("lbench", MFD_CLOEXEC);
	if (injectors->output_fd < 0 || injectors->error_fd < 0 || pipe2(ready, O_CLOEXEC))
		return fail("cannot start lbench: %m");
	injectors->pid = fork();
	if (injectors->pid < 0)
		return fail("cannot start lbench: %m");
	if (!injectors->pid)
		exec_lbench(injectors, request, cgroup, ready[1], *meter_fd);

	close(ready[1]);
	flows = read(ready[0], &byte, 1) == 1;
	close(ready[0]);
	if (flows && (!request->ic || !time_idle_link(*meter_fd)))
		return 0;
	cause = printable(last_error());
	json_object_put(collect(injectors));
	return flows ? fail("%s", cause.s) : -1;
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid;
}

void injectors_stop(struct injectors *injectors, struct interference *achieved)
{
	bool early = has_ended(injectors->pid);
	json_object *result = collect(injectors);

	/* Its figures would pass for those of the whole run. */
	if (early && result) {
		json_object_put(result);
		result = NULL;
		record_error("lbench was stopped before the program ended; run it again");
	}
	interference_missing(achieved, result ? json_get_text(result, "reason") : last_error());
	achieved->loi_asked = json_get_double(result, "loi_asked");
	achieved->loi = json_get_double(result, "loi_achieved");
	achieved->bytes_per_s = json_get_double(result, "bytes_per_s");
	snprintf(achieved->basis, sizeof(achieved->basis), "%s",
		 json_get_text(result, "loi_basis"));
	json_object_put(result);
}

void interference_missing(struct interference *interference, const char *reason)
{
	*interference = (struct interference){ .loi_asked = NAN, .loi = NAN, .bytes_per_s = NAN };
	snprintf(interference->reason, sizeof(interference->reason), "%s", reason);
}
