/* SPDX-License-Identifier: MIT */
/* Whether others used the machine during a measurement, which must then not be kept. */
#ifndef TIEREMU_LOAD_H
#define TIEREMU_LOAD_H

#include <stdbool.h>
#include <stdint.h>

struct load_mark {
	uint64_t ns;
	/* CPU time so far, less that of this process and of the children that it has waited for. */
	double others_s;
};

struct load_mark load_mark(void);
bool was_busy_since(struct load_mark start);

#endif
