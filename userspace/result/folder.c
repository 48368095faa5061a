// SPDX-License-Identifier: MIT
#include "result/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

#define RESULT "run.json"
#define TIMELINE "timeline.csv"
#define BINS "pid,address,bytes,accesses,remote_accesses\n"

static const struct {
	const char *file;
	const char *head;
} tables[NR_TABLES] = {
	{ TIMELINE, "time_s,local_bytes,remote_bytes,remote_accesses,delay_ns,major_faults,"
		    "swap_in_bytes,swap_out_bytes,pressure_some_ns,pressure_full_ns\n" },
	{ "heat.csv", "time_s," BINS },
	{ "pages.csv", BINS },
	{ "ic.csv", "time_s,ic\n" },
	{ "loi.csv", "time_s,loi\n" },
	{ "moves.csv", "time_s,promoted_bytes,demoted_bytes\n" },
};
static const char *const link_files[] = { "link.csv", "link.log" };

static struct path in(const struct folder *folder, const char *file)
{
	return path("%s/%s", folder->name, file);
}

static int refuse_results(const char *name)
{
	return fail("%s already holds results; choose another --out, or remove them", name);
}

int result_check_folder(const char *name)
{
	static const char *const results[] = { RESULT,	   TIMELINE,   "link.json", "link.csv",
					       "link.log", "heat.csv", "pages.csv", "ic.csv",
					       "loi.csv",  "moves.csv" };
	struct stat status;

	if (!stat(name, &status) && !S_ISDIR(status.st_mode))
		return fail("%s is not a folder; choose another --out", name);
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (exists(path("%s/%s", name, results[i]).s))
			return refuse_results(name);
	return 0;
}

/* Exclusive, so that of two runs with one --out, the second is refused. */
static int create(const struct folder *folder, const char *file, int *fd)
{
	*fd = open(in(folder, file).s, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (*fd >= 0)
		return 0;
	return errno == EEXIST ? refuse_results(folder->name)
			       : fail("cannot write in %s: %m; choose another --out", folder->name);
}

static void note_failure(struct folder *folder, const char *file)
{
	if (!folder->error[0])
		snprintf(
			folder->error, sizeof(folder->error),
			"cannot write %s in %s: %m; the result is incomplete, so make room on that disk and run again",
			file, folder->name);
}

void folder_append(struct folder *folder, enum table table, const char *rows)
{
	int fd = folder->table_fds[table];
	size_t left = strlen(rows);
	off_t whole;

	if (fd < 0)
		return;
	whole = lseek(fd, 0, SEEK_END);
	for (ssize_t done; left; left -= done, rows += done) {
		done = write(fd, rows, left);
		if (done <= 0)
			break;
	}
	if (!left)
		return;
	note_failure(folder, tables[table].file);
	/* Rows after a gap, or with no head, would mislead. */
	if (ftruncate(fd, whole))
		unlink(in(folder, tables[table].file).s);
	close(fd);
	folder->table_fds[table] = -1;
}

static int make(struct folder *folder, const char *name)
{
	*folder = (struct folder){ .name = name, .link_fds = { -1, -1 } };
	for (int table = 0; table < NR_TABLES; table++)
		folder->table_fds[table] = -1;
	return name && make_folders(name, &folder->made)
		       ? fail("%s; choose another --out", last_error())
		       : 0;
}

static int create_link_files(struct folder *folder)
{
	return create(folder, link_files[0], &folder->link_fds[0])
		       ?: create(folder, link_files[1], &folder->link_fds[1]);
}

int folder_create(struct folder *folder, const char *name, bool with_link)
{
	if (make(folder, name) ||
	    (name && create(folder, TIMELINE, &folder->table_fds[TABLE_TIMELINE])))
		return -1;
	folder->claimed = name;
	folder_append(folder, TABLE_TIMELINE, tables[TABLE_TIMELINE].head);
	return name && with_link ? create_link_files(folder) : 0;
}

int folder_create_for_link(struct folder *folder, const char *name)
{
	return make(folder, name) ?: create_link_files(folder);
}

void folder_add_table(struct folder *folder, enum table table)
{
	if (folder->name && create(folder, tables[table].file, &folder->table_fds[table]))
		note_failure(folder, tables[table].file);
	folder_append(folder, table, tables[table].head);
}

void folder_save(struct folder *folder, json_object *result)
{
	if (folder->name && json_save_result(result, in(folder, RESULT).s))
		note_failure(folder, RESULT);
}

/* One write a row, so that a kill leaves whole rows. */
void folder_add_row(struct folder *folder, uint64_t ns, const struct timeline_row *row)
{
	const uint64_t cells[] = {
		row->local_bytes,    row->remote_bytes,	    row->remote_accesses,
		row->delay_ns,	     row->major_faults,	    row->swap_in_bytes,
		row->swap_out_bytes, row->pressure_some_ns, row->pressure_full_ns
	};
	struct path line = path("%.3f", ns / 1e9);

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		line = cells[i] == NO_FIGURE ? path("%s,", line.s)
					     : path("%s,%" PRIu64, line.s, cells[i]);
	folder_append(folder, TABLE_TIMELINE, path("%s\n", line.s).s);
}

int folder_close(struct folder *folder, bool has_link_data)
{
	if (!folder->name)
		return 0;
	for (int table = 0; table < NR_TABLES; table++)
		if (folder->table_fds[table] >= 0 && close(folder->table_fds[table]))
			note_failure(folder, tables[table].file);
	for (size_t i = 0; i < ARRAY_SIZE(link_files) && folder->link_fds[i] >= 0; i++) {
		bool is_log = i == 1;

		/* The log of a collector that failed says why; its rows are worthless. */
		if (is_log ? lseek(folder->link_fds[i], 0, SEEK_END) == 0 : !has_link_data)
			unlink(in(folder, link_files[i]).s);
		close(folder->link_fds[i]);
	}
	return folder->error[0] ? fail("%s", folder->error) : 0;
}

/* NFS would keep an open file under another name, and so keep the folder. */
static void discard_link_file(struct folder *folder, size_t which)
{
	if (folder->link_fds[which] < 0)
		return;
	close(folder->link_fds[which]);
	folder->link_fds[which] = -1;
	unlink(in(folder, link_files[which]).s);
}

void folder_discard_link_rows(struct folder *folder)
{
	discard_link_file(folder, 0);
}

void folder_discard(struct folder *folder)
{
	if (!folder->name)
		return;
	for (int table = 0; folder->claimed && table < NR_TABLES; table++) {
		close(folder->table_fds[table]);
		unlink(in(folder, tables[table].file).s);
	}
	if (folder->claimed)
		unlink(in(folder, RESULT).s);
	for (size_t i = 0; i < ARRAY_SIZE(link_files); i++)
		discard_link_file(folder, i);
	remove_folders(&folder->made);
}
