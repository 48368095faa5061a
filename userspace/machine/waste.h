/* SPDX-License-Identifier: MIT */
/* The module's balloon. */
#ifndef TIEREMU_WASTE_H
#define TIEREMU_WASTE_H

#include "base/json.h"

struct waste {
	uint64_t leave_bytes;
	uint64_t usable_bytes;
	uint64_t held_bytes;
	/* Given back to avert an OOM kill. */
	uint64_t oom_bytes;
};

int waste_read(struct waste *waste);
/* NO_LIMIT turns it off. Under the state lock. */
int waste_set(uint64_t leave_bytes);
void waste_to_json(const struct waste *waste, json_object *object);

#endif
