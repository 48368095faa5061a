/* SPDX-License-Identifier: MIT */
/*
 * Linux ranks all of the DRAM that it boots with alike. To rank a socket lower, a boot option marks
 * its memory as soft-reserved, as firmware does an expander's, and it comes back as a DAX device.
 */
#ifndef TIEREMU_DAX_MEMORY_H
#define TIEREMU_DAX_MEMORY_H

#include "base/files.h"

/* For the kernel's command line. Empty if sysfs shows too few blocks of memory on @nodes. */
struct path dax_boot_options(const struct idset *nodes);
/* The nodes whose memory such an option has set aside, whether it is online by now or not. */
struct idset dax_nodes(void);
/* Gives those of @nodes that have none their memory, until the next boot. Under the state lock. */
int dax_bring_online(const struct idset *nodes);
/* Whether that was done. If their CPUs were online as it came, the kernel promotes nothing. */
bool dax_came_without_cpus(void);

#endif
