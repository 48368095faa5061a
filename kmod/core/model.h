/* SPDX-License-Identifier: GPL-2.0 */
/* The module's arithmetic. It needs nothing of the kernel, so that unit tests compile it too. */
#ifndef TIEREMU_MODEL_H
#define TIEREMU_MODEL_H

#include "uapi.h"

#define MODEL_MS 1000000LL
#define MODEL_S (1000 * MODEL_MS)

/* Linux has room for between 22 and 32 swap devices. */
#define MAX_POOL_DEVICES 16

/* The most pages that a CPU allocates between two looks at a job's usage. */
#define MAX_GRANT_PAGES 64

/* The run time between two readings of the sensor: at least; with a debt; and with none. */
#define MIN_PERIOD_NS (1 * MODEL_MS)
#define BUSY_PERIOD_NS (8 * MODEL_MS)
#define MAX_PERIOD_NS (16 * MODEL_MS)
/* A tick this close to the end of a period reads the sensor, and saves another. */
#define EARLY_NS 100000
/* The longest spin, and the least that a thread runs between two. */
#define MAX_PIECE_NS (4 * MODEL_MS)
#define MIN_GAP_NS 5000LL
#define MAX_DEBT_NS (250 * MODEL_MS)
#define MAX_CREDIT_NS (1 * MODEL_MS)

/* Shares are in 1024ths. */
#define WHOLE 1024

static inline __s64 model_clamp(__s64 value, __s64 low, __s64 high)
{
	return value < low ? low : value > high ? high : value;
}

static inline __u64 model_min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static inline __u64 model_max(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

/* Adds @value to a running mean of about @count values, which is kept as @count times itself. */
static inline void model_fade(__u64 *mean, __u64 value, __u64 count)
{
	*mean += value - (*mean + count - 1) / count;
}

/*
 * The local pages that one of @cpus may take when @room are left and it needs @need; 0 sends the
 * allocation to the remote tier. Grants shrink with the room, so the cap is passed by less than
 * MAX_GRANT_PAGES for each CPU that sat on one while the others filled it.
 */
static inline __s64 model_grant(__s64 room, __s64 need, __s64 cpus)
{
	__s64 share = model_clamp(room / (2 * cpus), 0, MAX_GRANT_PAGES);

	if (room < need)
		return 0;
	return share > need ? share : need;
}

/*
 * Adds @owed_ns to a debt and takes @paid_ns off it. Returns what the bounds cut off: positive
 * for delay that will never be paid, negative for cost that will never be made up.
 */
static inline __s64 model_settle(__s64 *debt_ns, __u64 owed_ns, __u64 paid_ns)
{
	__s64 exact = *debt_ns + (__s64)owed_ns - (__s64)paid_ns;

	*debt_ns = model_clamp(exact, -MAX_CREDIT_NS, MAX_DEBT_NS);
	return exact - *debt_ns;
}

/* The period of the counters. A thread that owes less than a tick costs gets fewer of them. */
static inline __u64 model_period(__u64 period_ns, __s64 debt_ns)
{
	if (debt_ns <= -MAX_CREDIT_NS / 2)
		return model_min(2 * period_ns, MAX_PERIOD_NS);
	return model_min(period_ns + period_ns / 16, BUSY_PERIOD_NS);
}

/*
 * Shortens a period so that, at @owed_ns in @run_ns, one reading stays well within a debt's bound.
 */
static inline __u64 model_pace(__u64 period_ns, __u64 run_ns, __u64 owed_ns)
{
	if (owed_ns)
		period_ns = model_min(period_ns, run_ns * (MAX_DEBT_NS / 4) / owed_ns);
	return model_max(period_ns, MIN_PERIOD_NS);
}

/*
 * The run time between pieces that clears @debt_ns within half a period. The other half is slack
 * for timers that fire late.
 */
static inline __u64 model_gap(__s64 debt_ns)
{
	if (debt_ns <= MAX_PIECE_NS)
		return MIN_PERIOD_NS;
	return model_clamp(MIN_PERIOD_NS / 2 * MAX_PIECE_NS / debt_ns, MIN_GAP_NS, MIN_PERIOD_NS);
}

/* A shorter sleep saves less than its two context switches cost. */
#define MIN_SLEEP_NS 50000
/* A wake-up later than this waited for the CPU, and a spin would have too. */
#define MAX_LATENESS_NS MODEL_MS

/* How much of @wait_ns to sleep, if sleeps end @late_ns late on average; 0 to spin for all. */
static inline __u64 model_sleep(__u64 wait_ns, __u64 late_ns)
{
	return wait_ns >= 3 * late_ns + MIN_SLEEP_NS ? wait_ns - 3 * late_ns : 0;
}

/*
 * The waits that a calibration makes of @sensed: @percent of them, and @blind_per_s for each second
 * of run time in remote memory, which stand for what the sensor does not see. @spare keeps the
 * billionths of a wait that are left over.
 */
static inline __u64 model_calibrate(__u64 *spare, __u64 sensed, __u64 percent, __u64 blind_per_s,
				    __u64 remote_run_ns)
{
	__u64 parts = *spare + sensed * percent * (MODEL_S / 100) + blind_per_s * remote_run_ns;

	*spare = parts % MODEL_S;
	return parts / MODEL_S;
}

#endif
