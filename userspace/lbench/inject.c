// SPDX-License-Identifier: MIT
/* lbench with no verb: make the traffic. */
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lbench/commands.h"
#include "lbench/peak.h"
#include "lbench/report.h"
#include "lbench/stop.h"
#include "machine/cgroup.h"
#include "machine/job.h"

#define ITERATIONS_MAX 1000000000

struct inject_flags {
	struct shared_flags shared;
	/* 0 where the flag was not given. */
	uint64_t threads, iterations, bytes_per_s, ready_fd, meter_fd;
	uint64_t flops, duration_ns;
	struct loi_flags loi_flags;
	/* With a range, the top of it. */
	double loi;
	struct loi_range range;
	struct meter *meter;
	int kernel, loop;
	bool duration_given, rate_given;
};

static int check_flags(struct inject_flags *flags)
{
	if (loi_flags_resolve(&flags->loi_flags, &flags->loi, &flags->range))
		return -1;
	if (flags->iterations && flags->range.period_ns)
		return fail(
			"a range of --loi makes no constant work of --iterations; give --duration");
	if (flags->iterations && flags->duration_given)
		return fail("--duration and --iterations both say when to end; give one of them");
	if (flags->rate_given && !isnan(flags->loi))
		return fail("--rate and --loi both set the pace; give one of them");
	if (flags->rate_given && !flags->bytes_per_s)
		return fail("--rate 0 moves nothing; leave it out for full speed, or give --loi 0");
	if (flags->iterations && flags->loi == 0)
		return fail("--loi 0 would never finish --iterations; give --duration");
	/* A collector that inherited it would keep the reader from seeing its end. */
	if (flags->ready_fd && (fcntl(flags->ready_fd, F_SETFD, FD_CLOEXEC) ||
				(fcntl(flags->ready_fd, F_GETFL) & O_ACCMODE) == O_RDONLY))
		return fail("--ready-fd: %d is not open for writing; open it first, as in 3>FILE",
			    (int)flags->ready_fd);
	if (flags->meter_fd) {
		flags->meter = meter_map(flags->meter_fd);
		if (!flags->meter)
			return -1;
		close(flags->meter_fd);
	}

	if (flags->iterations)
		flags->duration_ns = 0;
	if (!flags->threads)
		flags->threads = idset_count(&flags->shared.site.cpus);
	return 0;
}

static int read_flags(struct inject_flags *flags, int argc, char **argv)
{
	const struct flag table[] = {
		FLAG("threads", "N", flag_count, &flags->threads,
		     "default: one for each of --cpus, else what --loi needs, else 1", .min = 1,
		     .max = IDSET_MAX),
		FLAG("flops", "N", flag_count, &flags->flops,
		     "operations on each element in a pass (default: 1)", .min = 1,
		     .max = FLOPS_MAX),
		FLAG("duration", "TIME", flag_time, &flags->duration_ns,
		     "how long to run; 0 is until signalled (default: 5s)",
		     .given = &flags->duration_given),
		FLAG("iterations", "N", flag_count, &flags->iterations,
		     "pass over the array N times instead", .min = 1, .max = ITERATIONS_MAX),
		FLAG("rate", "RATE", flag_rate, &flags->bytes_per_s,
		     "hold this rate, such as 2GB/s", .given = &flags->rate_given),
		LOI_FLAGS(&flags->loi_flags,
			  "hold this share of the peak link traffic; calibrates first if need be"),
		FLAG("kernel", KERNEL_CHOICES, flag_choice, &flags->kernel,
		     "the instructions to use (default: auto, the widest)"),
		FLAG("loop", LOOP_CHOICES, flag_choice, &flags->loop,
		     "how to walk the array (default: auto, the one that proves fastest)"),
		FLAG("ready-fd", "FD", flag_count, &flags->ready_fd,
		     "write a byte to FD and close it once the traffic flows", .min = 3,
		     .max = INT_MAX),
		FLAG("meter-fd", "FD", flag_count, &flags->meter_fd,
		     "for 'tieremu run', which follows the traffic through it", .min = 3,
		     .max = INT_MAX),
		SHARED_FLAGS(&flags->shared),
		{ 0 },
	};
	const struct usage usage = {
		.command = "lbench",
		.synopsis = "[FLAGS]\n       lbench calibrate [FLAGS]",
		.about = "Loads the link to the remote tier, by updating an array that lies there.",
		.flags = table,
	};

	return parse_flags(&usage, argc, argv) < 0 ? -1 : check_flags(flags);
}

static int signal_ready(const struct inject_flags *flags)
{
	int fd = flags->ready_fd;

	if (!fd)
		return 0;
	signal(SIGPIPE, SIG_IGN);
	if (write(fd, "\n", 1) != 1)
		return fail("cannot write to --ready-fd %d: %m; keep its other end open", fd);
	close(fd);
	return 0;
}

static int idle(const struct inject_flags *flags, struct injection *injection)
{
	uint64_t started_ns = now_ns();

	if (signal_ready(flags))
		return -1;
	stop_wait(-1, flags->duration_ns);
	injection->count.ns = now_ns() - started_ns;
	return 0;
}

/* The peak belongs to the link, so every near CPU helps to make it, however few will inject. */
static int calibrate_now(const struct shared_flags *flags, const struct array *array,
			 struct calibration *calibration)
{
	struct idset near = usable_cpus(&flags->site.near_cpus);

	calibration_init(calibration, &flags->site);
	calibration->cpus = idset_or(&calibration->cpus, &near);
	if (peak_measure(calibration, array, flags->link))
		return -1;
	if (calibration_save(calibration, flags->calibration_file))
		warning("the calibration is not saved: %s", last_error());
	return 0;
}

static int make_traffic(const struct inject_flags *flags, struct injection *injection)
{
	struct traffic_plan *plan = &injection->plan;
	struct traffic *traffic;
	int result;

	plan->cpus = injection->site->cpus;
	plan->threads = flags->threads ?: 1;
	if (injection->calibration) {
		plan->bytes_per_s = calibration_rate(injection->calibration, flags->loi);
		if (!flags->threads)
			plan->threads =
				fmin(calibration_threads(injection->calibration, flags->loi),
				     idset_count(&plan->cpus));
	}
	traffic = traffic_start(plan);
	if (!traffic)
		return -1;
	result = signal_ready(flags);
	if (!result && flags->range.period_ns)
		injection->means = levels_follow(traffic, &flags->range, injection->calibration,
						 flags->meter, flags->duration_ns);
	else if (!result)
		traffic_wait(traffic, flags->duration_ns);
	plan->loop = traffic_loop(traffic);
	injection->count = traffic_stop(traffic);
	return result;
}

static void warn_if_outside_jobs(void)
{
	struct path cgroup, job;

	if (cgroup_of_pid(getpid(), &cgroup) || !job_of_cgroup(cgroup.s, &job))
		warning("the modelled link sees only jobs; start this with 'tieremu run --', or scripts/interfere");
}

static int inject(const struct inject_flags *flags, struct injection *injection,
		  struct calibration *calibration)
{
	const struct shared_flags *shared = &flags->shared;
	bool measured = flags->loi > 0 && !calibration_of_model(calibration, &shared->site);
	int saved = 0, result = 0;
	struct array array;

	if (flags->loi > 0 && !measured)
		warn_if_outside_jobs();
	if (measured)
		saved = calibration_load(calibration, shared->calibration_file);
	if (saved < 0 || array_create(&array, &shared->site))
		return -1;
	if (measured && !(saved && calibration_fits(calibration, &shared->site)))
		result = calibrate_now(shared, &array, calibration);

	if (stop_requested()) {
		result = 0;
	} else if (!result) {
		injection->calibration = flags->loi > 0 ? calibration : NULL;
		injection->plan.array = &array;
		result = make_traffic(flags, injection);
		injection->plan.array = NULL;
	}
	array_destroy(&array);
	return result;
}

/* The time of constant work gets compared with other times, so part of the work is no result. */
static int check_finished(const struct inject_flags *flags, const struct injection *injection)
{
	uint64_t passes = injection->count.bytes / (2 * injection->site->size_bytes);

	if (passes < flags->iterations)
		return fail("a signal came before the last of --iterations; run it again");
	return 0;
}

int lbench_inject(int argc, char **argv)
{
	struct inject_flags flags = {
		.shared = SHARED_DEFAULTS,
		.loop = LOOP_AUTO,
		.flops = 1,
		.duration_ns = 5 * NS_PER_S,
	};
	struct calibration calibration;
	struct injection injection;

	if (read_flags(&flags, argc, argv))
		return report_error(EXIT_USAGE);
	injection = (struct injection){
		.site = &flags.shared.site,
		.plan = { .kernel = kernel_choose(flags.kernel),
			  .loop = flags.loop,
			  .flops = flags.flops,
			  .passes = flags.iterations,
			  .bytes_per_s = flags.bytes_per_s,
			  .tally = flags.meter ? &flags.meter->bytes : NULL },
		.loi = flags.loi,
		.range = flags.range,
		.means = { NAN, NAN, NAN },
	};
	if (!injection.plan.kernel || stop_init() || site_resolve(&flags.shared.site))
		return report_error(EXIT_FAILURE);
	if (flags.loi == 0 ? idle(&flags, &injection) : inject(&flags, &injection, &calibration))
		return report_error(EXIT_FAILURE);
	if (check_finished(&flags, &injection))
		return report_error(EXIT_FAILURE);

	if (flags.shared.json)
		injection_print_json(&injection);
	else
		injection_print_text(&injection);
	return EXIT_SUCCESS;
}
