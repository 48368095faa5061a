/* SPDX-License-Identifier: MIT */
/* The modelled system. configs/fam/default.ini has a key for each member. */
#ifndef TIEREMU_FAM_SETTINGS_H
#define TIEREMU_FAM_SETTINGS_H

#include "base/json.h"

#define FAM_PAGE_SHIFT 12
#define FAM_PAGE_BYTES (UINT64_C(1) << FAM_PAGE_SHIFT)
#define FAM_CORES_MAX 64
/* A share is kept in millionths. */
#define FAM_WHOLE 1000000
#define FAM_CACHE_LEVELS 3
#define FAM_TLB_LEVELS 2

/* All that decides which accesses leave the caches. */
struct fam_node_settings {
	uint64_t cores;
	uint64_t tlb_entries[FAM_TLB_LEVELS], tlb_ways[FAM_TLB_LEVELS];
	uint64_t walk_entries;
	uint64_t line_bytes;
	uint64_t cache_bytes[FAM_CACHE_LEVELS], cache_ways[FAM_CACHE_LEVELS];
};

struct fam_settings {
	struct fam_node_settings node;
	uint64_t hz, issue_width, core_outstanding;
	uint64_t local_bytes, local_share, local_ns, translation_cache_bytes;
	uint64_t stu_entries, stu_ways, stu_walk_entries, metadata_bits, stu_ns;
	uint64_t fabric_ns;
	uint64_t pool_bytes, read_ns, write_ns, banks, pool_outstanding, shared_share;
	uint64_t node_run_bytes, pool_run_bytes;
};

/* The file that came with the program, and then @file if it is not NULL. */
int fam_settings_load(struct fam_settings *settings, const char *file);
/* Changes only what @file gives. */
int fam_settings_read(struct fam_settings *settings, const char *file);
/* @name is as in "stu.entries". */
int fam_settings_set(struct fam_settings *settings, const char *name, const char *text);
/* That the values suit each other. */
int fam_settings_check(const struct fam_settings *settings);

/* By name, in bytes, ns, Hz, per cent and counts. */
void fam_settings_to_json(const struct fam_settings *settings, json_object *object);
/* For a name that fam_settings_set() took: adds its name, its unit and its value. */
void fam_setting_to_json(const struct fam_settings *settings, const char *name,
			 json_object *object);

#endif
