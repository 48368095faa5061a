// SPDX-License-Identifier: MIT
#include "recorders/ic.h"

#include <math.h>

double ic_of(double idle_bytes_per_s, double bytes, double ns)
{
	if (ns < IC_MIN_NS || !(bytes > 0))
		return NAN;
	return round(1000 * idle_bytes_per_s * ns / NS_PER_S / bytes) / 1000;
}

void ic_init(struct ic *ic, double idle_bytes_per_s)
{
	*ic = (struct ic){ .idle_bytes_per_s = idle_bytes_per_s, .low = NAN, .high = NAN };
}

double ic_advance(struct ic *ic, uint64_t bytes, uint64_t ns)
{
	double window = ic_of(ic->idle_bytes_per_s, bytes - ic->window_bytes, ns - ic->window_ns);

	ic->bytes = bytes;
	ic->ns = ns;
	if (isnan(window))
		return NAN;
	ic->window_bytes = bytes;
	ic->window_ns = ns;
	ic->low = fmin(ic->low, window);
	ic->high = fmax(ic->high, window);
	return window;
}

double ic_mean(const struct ic *ic)
{
	return ic_of(ic->idle_bytes_per_s, ic->bytes, ic->ns);
}
