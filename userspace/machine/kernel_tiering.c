// SPDX-License-Identifier: MIT
#include "machine/kernel_tiering.h"

#include <math.h>
#include <unistd.h>

#include "machine/dax_memory.h"
#include "machine/journal.h"
#include "machine/machine.h"

#define WATERMARK_SETTING "/proc/sys/vm/watermark_scale_factor"
/* No job has a space in its name. */
#define OWNER "kernel tiering"
/* The value of kernel.numa_balancing that promotes, and does not balance among sockets. */
#define BALANCE_TIERS "2"

int kernel_tiering_check(const struct tiers *tiers)
{
	struct idset set_aside = dax_nodes(), with_memory = { 0 };
	struct path options;

	if (!exists(sys_path(BALANCING_SETTING).s) ||
	    !exists(sys_path("/sys/devices/virtual/memory_tiering").s))
		return fail(
			"this kernel has no memory tiers; boot Linux 6.1 or later, with CONFIG_NUMA_BALANCING");
	if (idset_within(&tiers->remote_nodes, &set_aside)) {
		read_idset(sys_path("/sys/devices/system/node/has_memory").s, &with_memory);
		if (!idset_intersects(&tiers->remote_nodes, &with_memory))
			return 0;
		if (!dax_came_without_cpus())
			return fail(
				"node %s got its memory before 'up', so the kernel would promote nothing; boot with memhp_default_state=offline, and no udev rule that brings memory online",
				idset_text(&tiers->remote_nodes).s);
	}
	if (remote_is_lower_tier(tiers))
		return 0;
	options = dax_boot_options(&tiers->remote_nodes);
	if (!options.s[0] || nodes_are_fake())
		return fail(
			"the kernel ranks node %s no lower than the local ones, and no boot option can change that here; use --policy hot",
			idset_text(&tiers->remote_nodes).s);
	return fail("the kernel ranks node %s no lower than the local ones; boot with %s",
		    idset_text(&tiers->remote_nodes).s, options.s);
}

static int set(const char *file, const char *value)
{
	char old[32];

	return read_setting(file, old, sizeof(old)) ?: journal_add_for(OWNER, UNDO_SETTING, file, old) ?:
		write_text(file, "%s", value);
}

/* The kernel keeps a share of a node free for promotions. That must shrink with the node. */
static int scale_watermarks(const struct tiers *tiers, uint64_t cap_bytes)
{
	double share =
		fmin((double)cap_bytes / memory_of_nodes(&tiers->local_nodes, "MemTotal"), 1);
	uint64_t scale;

	return read_u64(WATERMARK_SETTING, &scale)
		       ?: set(WATERMARK_SETTING, path("%.0f", fmax(scale * share, 1)).s);
}

int kernel_tiering_on(const struct tiers *tiers, uint64_t cap_bytes)
{
	return scale_watermarks(tiers, cap_bytes) ?: set(DEMOTION_SETTING, "true") ?: set(BALANCING_SETTING, BALANCE_TIERS);
}

int kernel_tiering_off(void)
{
	return journal_undo_for(OWNER);
}

struct moved_bytes kernel_tiering_moves(void)
{
	struct moved_bytes moved = { 0 };

	for_each_line(line, "/proc/vmstat") {
		uint64_t bytes = strtoull(strchrnul(line.text, ' '), NULL, 10) * getpagesize();

		if (strncmp(line.text, "pgpromote_success ", 18) == 0)
			moved.promoted += bytes;
		if (strncmp(line.text, "pgdemote_", 9) == 0)
			moved.demoted += bytes;
	}
	return moved;
}
