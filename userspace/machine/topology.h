/* SPDX-License-Identifier: MIT */
/* Which nodes should be local and which remote, and what that takes. Only reads the machine. */
#ifndef TIEREMU_TOPOLOGY_H
#define TIEREMU_TOPOLOGY_H

#include "base/json.h"
#include "base/tiers.h"

/* In the order of REMOTE_CPUS_CHOICES. */
enum remote_cpus {
	REMOTE_CPUS_OFFLINE,
	REMOTE_CPUS_KEEP_ONE,
	REMOTE_CPUS_KEEP
};
#define REMOTE_CPUS_CHOICES "offline|keep-one|keep"

/* What lies between the tiers. */
enum layout {
	LAYOUT_SOCKETS,
	LAYOUT_CPULESS,
	LAYOUT_ONE_SOCKET,
	LAYOUT_FAKE
};

struct tier_plan {
	struct tiers tiers;
	enum layout layout;
	/* That of the first remote node, or -1 if it has no CPUs. */
	int remote_socket;
	enum remote_cpus remote_cpus;
	struct idset offline_cpus;
};

/* Fills in whichever of @plan's two sets of nodes is empty, and all that follows from them. */
int plan_tiers(struct tier_plan *plan);

const char *layout_name(enum layout layout);
const char *remote_cpus_name(enum remote_cpus policy);
/* Whether numa=fake made the nodes. */
bool nodes_are_fake(void);
/* A node with no CPU online counts as a socket of its own. */
int count_sockets(const struct idset *nodes);
/* Whether firmware has made several nodes of one: sub-NUMA clustering, NPS2 or NPS4. */
bool sockets_are_split(void);
/* Whether the kernel ranks every remote node below every local one, as demotion needs. */
bool remote_is_lower_tier(const struct tiers *tiers);
/* Appends a {pid, name, cpus} for each user task that may run only on @cpus. */
void list_pinned_tasks(const struct idset *cpus, json_object *array);
/*
 * About a quarter of @cpus, in whole cores from the top, so that none shares a core with the rest.
 */
struct idset quarter_of_cores(const struct idset *cpus);

#endif
