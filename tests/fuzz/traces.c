// SPDX-License-Identifier: MIT
/* Address traces, through the reader and the whole model. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "fam/sources.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fam_settings settings;
	struct model model = { 0 };
	FILE *stream = size ? fmemopen((void *)data, size, "r") : NULL;
	const struct system *system;
	uint64_t transfers;

	if (!stream)
		return 0;
	if (!settings.hz && (fam_settings_read(&settings, "configs/fam/default.ini") ||
			     fam_settings_set(&settings, "cache.l2_size", "1K") ||
			     fam_settings_set(&settings, "cache.l3_size", "2K") ||
			     fam_settings_set(&settings, "local.translation_cache", "1K") ||
			     fam_settings_set(&settings, "pool.size", "1G")))
		abort();
	if (model_add(&model, &settings, NULL))
		abort();
	if (trace_text(&model, stream, "trace", ADDRESSES_AUTO) &&
	    (!strstr(last_error(), "trace: line ") || strchr(last_error(), '\n')))
		abort();
	system = model.systems[0];
	transfers = system->local_transfers;
	for (int kind = 0; kind < TRANSFERS; kind++)
		transfers += system->designs[DEACT_N].requests[kind];
	/* Each miss is a transfer, and may push out one dirty line. */
	if (transfers < system->node->l3.counts.misses ||
	    transfers > 2 * system->node->l3.counts.misses)
		abort();
	model_free(&model);
	fclose(stream);
	return 0;
}
