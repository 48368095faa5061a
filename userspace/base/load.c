// SPDX-License-Identifier: MIT
#include "base/load.h"

#include <math.h>
#include <stdio.h>
#include <sys/times.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

/* Others may use so much of all CPUs, or of one if that is more. */
#define SHARE_OF_ALL 0.1
#define SHARE_OF_ONE 0.75

struct load_mark load_mark(void)
{
	FILE *counts OWNED_FILE = fopen(sys_path("/proc/stat").s, "re");
	struct load_mark mark = { now_ns(), NAN };
	double user, nice, system;
	struct tms own;

	if (!counts)
		return mark;
	times(&own);
	if (fscanf(counts, "cpu %lf %lf %lf", &user, &nice, &system) == 3)
		mark.others_s = (user + nice + system -
				 (double)(own.tms_utime + own.tms_stime + own.tms_cutime +
					  own.tms_cstime)) /
				sysconf(_SC_CLK_TCK);
	return mark;
}

bool was_busy_since(struct load_mark start)
{
	struct load_mark end = load_mark();

	return (end.others_s - start.others_s) * NS_PER_S / (end.ns - start.ns) >
	       fmax(SHARE_OF_ALL * sysconf(_SC_NPROCESSORS_ONLN), SHARE_OF_ONE);
}
