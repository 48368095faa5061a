// SPDX-License-Identifier: MIT
#include "machine/separation.h"

#include "base/error.h"

int separation_check_local(enum separation separation, const struct tiers *tiers)
{
	const struct idset *nodes = &tiers->local_nodes;

	if (separation == SEPARATES_UNKNOWN || idset_count(nodes) < 2 ||
	    (separation == SEPARATES_SOCKETS && count_sockets(nodes) == 1))
		return 0;
	return fail(
		"this CPU's events take only a core's own %s for local, and the local tier is nodes %s; one node, as with 'up --local-node %d', would do",
		separation == SEPARATES_SOCKETS ? "socket" : "node", idset_text(nodes).s,
		idset_next(nodes, -1));
}

int separation_check_remote(enum separation separation, enum layout layout)
{
	if (separation == SEPARATES_UNKNOWN || layout == LAYOUT_SOCKETS ||
	    (separation == SEPARATES_NODES && layout == LAYOUT_ONE_SOCKET))
		return 0;
	return fail(
		"this CPU's events take only another %s's DRAM for remote, which the remote tier is not",
		separation == SEPARATES_NODES ? "real node" : "socket");
}
