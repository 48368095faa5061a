/* SPDX-License-Identifier: MIT */
/*
 * What the user who ran sudo may have root do. The sudoers file is the one policy, and sudo is
 * asked what it says. Root itself, with no such user, may do anything.
 */
#ifndef TIEREMU_RIGHTS_H
#define TIEREMU_RIGHTS_H

#include <stdbool.h>
#include <sys/types.h>

/* No verb: a user whom sudo would let run this may affect the whole node. */
#define NODE_WIDE_WORD "node-wide"

/* Whether sudo would let the caller run any program as root. */
bool caller_is_admin(void);
/* @what needs that, and starts the message. */
int need_admin(const char *what);
/* @what affects the whole node. */
int need_node_wide(const char *what);
/* Whether @user could trace @pid: all its user IDs are theirs. */
bool process_is_of(pid_t pid, uid_t user);
/* Fails unless the caller is an admin, or else @owner. @what is "process 12", say. */
int need_owner(uid_t owner, const char *what);
int need_own_process(pid_t pid);

#endif
