// SPDX-License-Identifier: MIT
#include "machine/waste.h"

#include "base/error.h"
#include "base/units.h"
#include "machine/journal.h"
#include "machine/machine.h"
#include "machine/module.h"

#define LEAVE TIEREMU_CONFIGFS "/waste_leave_bytes"

/* Each of these would make what is left usable change from one program to the next. */
static const struct {
	const char *file;
	const char *value;
} steadying[] = {
	/* From Linux 6.7, a CPU that frees much keeps up to an eighth of a zone to itself. */
	{ "/proc/sys/vm/percpu_pagelist_high_fraction", "1000000" },
	/* A node that runs out looks fragmented, which raises its watermarks for a while. */
	{ "/proc/sys/vm/watermark_boost_factor", "0" },
};

int waste_read(struct waste *waste)
{
	char text[1024];

	*waste = (struct waste){ 0 };
	if (read_limit(sys_path(LEAVE).s, &waste->leave_bytes) ||
	    read_text(sys_path(TIEREMU_CONFIGFS "/stats").s, text, sizeof(text)))
		return -1;
	find_field(text, "local_usable_bytes", &waste->usable_bytes);
	find_field(text, "waste_held_bytes", &waste->held_bytes);
	find_field(text, "waste_oom_bytes", &waste->oom_bytes);
	return 0;
}

/* Under waste, every program is the experiment. What 'up' was told of balancing holds. */
static int stop_balancing(bool stop)
{
	uint64_t was_chosen;

	if (read_u64(BALANCE_JOBS_SETTING, &was_chosen))
		return -1;
	if (was_chosen || !exists(BALANCING_SETTING))
		return 0;
	return stop ? journal_set(BALANCING_SETTING, "0") : journal_unset(BALANCING_SETTING);
}

static int steady(bool on)
{
	for (size_t i = 0; i < ARRAY_SIZE(steadying); i++)
		if (on ? journal_set(steadying[i].file, steadying[i].value)
		       : journal_unset(steadying[i].file))
			return -1;
	return stop_balancing(on);
}

int waste_set(uint64_t leave_bytes)
{
	struct line cause;

	if (leave_bytes == NO_LIMIT)
		return write_limit(LEAVE, NO_LIMIT) ?: steady(false);
	if (!steady(true) && !write_limit(LEAVE, leave_bytes))
		return 0;
	cause = printable(last_error());
	waste_set(NO_LIMIT);
	return fail("%s", cause.s);
}

void waste_to_json(const struct waste *waste, json_object *object)
{
	json_put_u64_if(object, "leave_bytes", waste->leave_bytes != NO_LIMIT, waste->leave_bytes);
	json_put_u64(object, "usable_bytes", waste->usable_bytes);
	json_put_u64(object, "held_bytes", waste->held_bytes);
	json_put_u64(object, "oom_bytes", waste->oom_bytes);
}
