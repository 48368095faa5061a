/* SPDX-License-Identifier: MIT */
/*
 * Two kinds of holder slip past the quick ways to evict. A driver may keep any page, even a clean
 * one to read it again, and some file systems a dirty one: see mounts.h. So once a program could
 * have such a holder, its pages leave the slow way.
 */
#ifndef RMAP_HOLDERS_H
#define RMAP_HOLDERS_H

#include <stdbool.h>

/* Under the pager's lock. Once true, it stays so. */
bool holders_may_hide(bool is_dirty);

#endif
