// SPDX-License-Identifier: MIT
#include "helper/step_client.h"

#include <unistd.h>

#include "helper/channel.h"
#include "helper/step_server.h"
#include "machine/cgroup.h"
#include "machine/lease.h"

struct search {
	struct path cgroup;
	struct path socket;
};

static int match_step(const struct lease *lease, void *context)
{
	struct search *search = context;

	search->socket = lease_socket(lease->name);
	return lease->cgroup.s[0] && cgroup_within(search->cgroup.s, lease->cgroup.s) &&
	       exists(search->socket.s);
}

int step_join(struct step_policy *policy, int *helper_socket)
{
	struct greeting greeting;
	struct search search;
	int socket;

	if (cgroup_of_pid(getpid(), &search.cgroup) || !lease_for_each(match_step, &search))
		return 0;
	socket = channel_connect_at(search.socket.s);
	if (socket < 0 || channel_receive(socket, &greeting, sizeof(greeting), NULL))
		return fail(
			"this step's server has died, or is of another version; use the tieremu that your admin installed, in a new job");
	if (greeting.error[0])
		return fail("%s", greeting.error);
	*policy = greeting.policy;
	*helper_socket = socket;
	return 0;
}
