// SPDX-License-Identifier: MIT
#include "rmap/wire/patience.h"

#include <poll.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/units.h"

#define SPIN_NS (3 * NS_PER_US)
#define YIELD_NS (200 * NS_PER_US)
/* A yield that takes this long gave a whole time slice to a task that does not give it back. */
#define SLICE_NS (700 * NS_PER_US)
#define CROWDED_NS (50 * NS_PER_MS)
#define NAP_MIN_NS (5 * NS_PER_US)
#define NAP_MAX_NS NS_PER_MS

static void nap(int fd, uint64_t ns)
{
	static _Thread_local int is_punctual;

	if (!is_punctual)
		is_punctual = !prctl(PR_SET_TIMERSLACK, NS_PER_US);
	ppoll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, &(struct timespec){ 0, ns }, NULL);
}

uint64_t patience_wait(struct patience *patience, int fd)
{
	uint64_t now = now_ns(), waited;

	patience->since_ns = patience->since_ns ?: now;
	waited = now - patience->since_ns;
	if (waited < SPIN_NS) {
		__builtin_ia32_pause();
	} else if (waited < YIELD_NS && now > patience->crowded_until_ns) {
		sched_yield();
		if (now_ns() - now > SLICE_NS)
			patience->crowded_until_ns = now + CROWDED_NS;
	} else {
		nap(fd, MIN(MAX(waited / 8, NAP_MIN_NS), NAP_MAX_NS));
	}
	return waited;
}
