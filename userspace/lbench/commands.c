// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "lbench/commands.h"
#include "lbench/kernel.h"
#include "machine/rights.h"

int flag_array_size(const struct flag *flag, const char *text)
{
	if (flag_size(flag, text))
		return -1;
	if (*(uint64_t *)flag->target < BLOCK_BYTES)
		return fail("'%s' is too small; give at least %s", text, size_text(BLOCK_BYTES).s);
	return 0;
}

void print_cache_note(const struct site *site)
{
	if (site->size_bytes < 2 * site->cache_bytes)
		printf("The caches hold %s, so much of this never reached memory: give a larger --size.\n",
		       size_text(site->cache_bytes).s);
}

/* Under sudo, root reads and writes it. */
int flag_calibration(const struct flag *flag, const char *text)
{
	return need_admin("another file") ?: flag_text(flag, text);
}
