/* SPDX-License-Identifier: MIT */
/* Starting the helper, and the run's side of talking to it. */
#ifndef TIEREMU_HELPER_CLIENT_H
#define TIEREMU_HELPER_CLIENT_H

#include "helper/request.h"

struct helper {
	int socket;
};

/* Under sudo, the caller then is the user who ran sudo. */
int helper_start(struct helper *helper);
/* @link_fds, for the collector's data and its messages, are needed unless the link is LINK_NONE. */
int helper_begin_job(const struct helper *helper, const struct job_request *request,
		     const int link_fds[2], struct job_files *files);
/* Lets the job use its reserve. */
int helper_release(const struct helper *helper);
/* Stops all of the job's threads, or lets them go on. */
int helper_freeze(const struct helper *helper, bool frozen);
int helper_end_job(const struct helper *helper, struct job_outcome *outcome);

#endif
