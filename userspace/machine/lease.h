/* SPDX-License-Identifier: MIT */
/*
 * All that the command sets up for a job: a cgroup, the module's job, perhaps the balloon or the
 * pool. A record of it is written first, so that any later tieremu can take it down again.
 *
 * Whatever changes a lease needs root and the state lock.
 */
#ifndef TIEREMU_LEASE_H
#define TIEREMU_LEASE_H

#include <sys/types.h>

#include "machine/job.h"
#include "machine/link_model.h"

struct lease {
	char name[JOB_NAME_MAX + 1];
	/* Empty to have one made, which is then confined to @cpus. */
	struct path cgroup;
	bool own_cgroup;
	struct idset cpus;
	/*
	 * For an own cgroup: where its processes come from, and go back to. That one's limits hold
	 * for it. Empty for the caller's.
	 */
	struct path origin;
	/* Chosen from that: see nest.h. */
	struct path anchor;
	/* @origin is a Slurm task's, whose step has a relay. */
	bool in_step;
	enum sensor sensor;
	/* Set for as long as there is a job. */
	struct link_model link;
	/* The cap is the node-wide balloon, not the job's own. */
	bool by_waste;
	/* For a paged job: the most that it may put in the pool, or 0 for no limit. */
	uint64_t pool_bytes;
	bool paged;
	/* Held by a `run`: it ends with that process. */
	bool for_run;
	/* Its processes ran before it, and must outlive it whatever happens. */
	bool attached;
	/* The process that was named for that, while the lease begins; else 0. */
	pid_t head;
	/* That process, where a helper holds the lease for it. */
	pid_t run;
	/* Of the module's job, as it was when this was begun or read. Its name may be used again.
	 */
	ino_t identity;
	/* The user for whom it was made, or root. */
	uid_t owner;
};

/* Undoes itself on failure. The lease of a run counts as held for as long as the caller lives. */
int lease_begin(struct lease *lease, const struct limits *limits);
/* Ends a lease that has just begun, and fails with the error that was the reason. */
int lease_abort(const struct lease *lease);
/* A job that was made through configfs has no record, and gets a lease with only its name. */
void lease_read(const char *name, struct lease *lease);
/* Fails unless the limits of its origin allow an own cgroup the CPUs @asked. */
int lease_check_cpus(const struct lease *lease, const struct idset *asked,
		     const struct tiers *tiers);
/* Fails unless the user who ran sudo may change or end it. */
int lease_need_owner(const struct lease *lease);
/* Calls @visit for each lease that has a record, until one is not 0. */
int lease_for_each(int (*visit)(const struct lease *lease, void *context), void *context);
/* Where the server of a Slurm step listens. The file goes with the record. */
struct path lease_socket(const char *name);
/* Fails if the job has been ended since, by whoever had the lock meanwhile. */
int lease_check_current(const struct lease *lease);
bool lease_is_step(const char *name);
bool lease_is_held(const struct lease *lease);
/* The pool goes with the last paged job. While it has pages of this one, its cgroup may stay. */
int lease_end(const struct lease *lease, bool kill);
/* Ends the leases whose run has died, and kills what is left of their programs. */
int lease_end_abandoned(void);
/* Takes the state lock, after giving the helpers of runs that have died time to clear up. */
int lease_lock_when_settled(void);
/* Ends every job. Live runs are refused, or with @force killed. */
int lease_end_all(bool force);

#endif
