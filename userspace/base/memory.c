// SPDX-License-Identifier: MIT
#include "base/memory.h"

#include <stdlib.h>

#include "base/error.h"

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	if (memory)
		return memory;
	record_error("out of memory");
	exit(report_error(EXIT_FAILURE));
}
