/* SPDX-License-Identifier: MIT */
/* The files of a result folder. With no folder, all of these do nothing. */
#ifndef TIEREMU_FOLDER_H
#define TIEREMU_FOLDER_H

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"

enum table {
	TABLE_TIMELINE,
	TABLE_HEAT,
	TABLE_PAGES,
	TABLE_IC,
	TABLE_LOI,
	TABLE_MOVES,
	NR_TABLES
};

/* An empty cell. */
#define NO_FIGURE UINT64_MAX

struct timeline_row {
	uint64_t local_bytes;
	uint64_t remote_bytes;
	uint64_t remote_accesses;
	uint64_t delay_ns;
	uint64_t major_faults;
	uint64_t swap_in_bytes;
	uint64_t swap_out_bytes;
	uint64_t pressure_some_ns;
	uint64_t pressure_full_ns;
};

struct folder {
	const char *name;
	struct new_folders made;
	/* No other run is writing there. */
	bool claimed;
	/* -1 for one that is not written. */
	int table_fds[NR_TABLES];
	/* link.csv and link.log, or -1. */
	int link_fds[2];
	/* The first write that failed. A full disk must not stop the program. */
	char error[ERROR_MAX];
};

/* Fails if @name holds results, or is no folder. Changes nothing. */
int result_check_folder(const char *name);

/* After a failure, call folder_discard(). */
int folder_create(struct folder *folder, const char *name, bool with_link);
/* With link.csv and link.log alone. */
int folder_create_for_link(struct folder *folder, const char *name);
void folder_discard_link_rows(struct folder *folder);
void folder_save(struct folder *folder, json_object *result);
void folder_add_table(struct folder *folder, enum table table);
/* Writes all of @rows or none. */
void folder_append(struct folder *folder, enum table table, const char *rows);
void folder_add_row(struct folder *folder, uint64_t ns, const struct timeline_row *row);
/* Fails if any write did. */
int folder_close(struct folder *folder, bool has_link_data);
/* Removes all that folder_create() and folder_save() made. */
void folder_discard(struct folder *folder);

#endif
