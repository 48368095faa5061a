// SPDX-License-Identifier: MIT
#include "machine/job.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"

#define JOBS TIEREMU_CONFIGFS "/jobs"

/* A number in a struct, and its name in configfs. */
struct field {
	const char *name;
	size_t offset;
};

#define FIELD(type, member)                            \
	{                                              \
#member, offsetof(struct type, member) \
	}

static const struct field limit_files[] = {
	FIELD(limits, local_bytes),	   FIELD(limits, footprint_bytes),
	FIELD(limits, count_page_cache),   FIELD(limits, extra_latency_ns),
	FIELD(limits, request_latency_ns), FIELD(limits, reserve_bytes),
	FIELD(limits, interleave_local),   FIELD(limits, interleave_remote),
	FIELD(limits, charge_local),	   FIELD(limits, wait_percent),
	FIELD(limits, blind_waits_per_s),  FIELD(limits, ignore_mapped_files),
	FIELD(limits, keep_huge_pages),	   FIELD(limits, kernel_tiering),
	FIELD(limits, read_percent),	   FIELD(limits, fine_delay),
};

#define STATS_LINE(name) FIELD(job_stats, name),

static const struct field stats_lines[] = { JOB_STATS(STATS_LINE) };

static struct path job_file(const char *name, const char *file)
{
	return path(JOBS "/%s/%s", name, file);
}

int job_check_name(const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (length && name[length] && strchr("-_.", name[length])))
		length++;
	if (!length || name[length] || length > JOB_NAME_MAX)
		return fail(
			"'%.80s' is no job name; use up to %d letters, digits, '-', '_' and '.', and start with a letter or digit",
			name, JOB_NAME_MAX);
	return 0;
}

bool job_same_allocation(const char *name, const char *other)
{
	return strncmp(name, "slurm-", 6) == 0 && strncmp(name, other, strcspn(name, ".") + 1) == 0;
}

bool job_exists(const char *name)
{
	return exists(job_file(name, "stats").s);
}

ino_t job_identity(const char *name)
{
	struct stat folder;

	return stat(job_file(name, "").s, &folder) ? 0 : folder.st_ino;
}

int job_need(const char *name)
{
	if (strchr(name, '/') || !job_exists(name))
		return fail("there is no job '%.80s'; 'tieremu status' lists the jobs", name);
	return 0;
}

void job_list(glob_t *found)
{
	*found = (glob_t){ 0 };
	glob(JOBS "/*/cgroup", GLOB_PERIOD, NULL, found);
	for (size_t i = 0; i < found->gl_pathc; i++) {
		char *name = found->gl_pathv[i];

		*strrchr(name, '/') = '\0';
		memmove(name, name + sizeof(JOBS), strlen(name + sizeof(JOBS)) + 1);
	}
}

bool job_of_cgroup(const char *cgroup, struct path *name)
{
	bool found = false;
	struct path other;
	glob_t jobs OWNED_GLOB = { 0 };

	job_list(&jobs);
	for (size_t i = 0; i < jobs.gl_pathc && !found; i++) {
		*name = path("%s", jobs.gl_pathv[i]);
		found = !job_read_cgroup(name->s, &other) && other.s[0] &&
			!cgroup_resolve(path("%s", other.s).s, &other) &&
			cgroup_within(cgroup, other.s);
	}
	return found;
}

bool job_is_paged(const char *name)
{
	char text[16];

	return !read_text(job_file(name, "mode").s, text, sizeof(text)) &&
	       strcmp(text, "paged") == 0;
}

bool job_is_tiered(const char *name)
{
	uint64_t tiered;

	return !read_u64(job_file(name, "kernel_tiering").s, &tiered) && tiered;
}

int job_read_limits(const char *name, struct limits *limits)
{
	limits->paged = job_is_paged(name);
	for (size_t i = 0; i < ARRAY_SIZE(limit_files); i++)
		if (read_limit(job_file(name, limit_files[i].name).s,
			       (uint64_t *)((char *)limits + limit_files[i].offset)))
			return -1;
	return 0;
}

int job_write_limits(const char *name, const struct limits *limits)
{
	for (size_t i = 0; i < ARRAY_SIZE(limit_files); i++)
		if (write_limit(job_file(name, limit_files[i].name).s,
				*(const uint64_t *)((const char *)limits + limit_files[i].offset)))
			return -1;
	return 0;
}

int job_write_paged_cap(const char *cgroup, const struct limits *limits)
{
	return write_limit(cgroup_file(cgroup, "memory.max").s, limits->local_bytes);
}

int job_set_latency(const char *name, uint64_t extra_ns)
{
	return write_limit(job_file(name, "extra_latency_ns").s, extra_ns);
}

int job_write_mapped(const char *name, const struct mapped_bytes *bytes)
{
	return write_text(job_file(name, "mapped_bytes").s,
			  "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
			  bytes->file_local, bytes->file_remote, bytes->huge_local,
			  bytes->huge_remote, bytes->stray);
}

int job_write_inherited(const char *name, uint64_t local_bytes, uint64_t remote_bytes)
{
	return write_text(job_file(name, "inherited_bytes").s, "%" PRIu64 " %" PRIu64, local_bytes,
			  remote_bytes);
}

uint64_t job_inherited_bytes(const char *name)
{
	char text[64], *rest;
	uint64_t local_bytes;

	if (read_text(job_file(name, "inherited_bytes").s, text, sizeof(text)))
		return 0;
	local_bytes = strtoull(text, &rest, 10);
	return local_bytes + strtoull(rest, NULL, 10);
}

int job_reset_peaks(const char *name)
{
	return write_attribute(job_file(name, "reset_peaks").s, "1");
}

void job_for_each_thread(const char *name,
			 void (*visit)(const struct thread_totals *thread, size_t place,
				       void *context),
			 void *context)
{
	FILE *table OWNED_FILE = fopen(job_file(name, "threads").s, "re");
	struct thread_totals thread;

	if (!table)
		return;
	for (size_t place = 0; fread(&thread, sizeof(thread), 1, table) == 1; place++)
		if (thread.thread)
			visit(&thread, place, context);
}

int job_release_reserve(const char *name)
{
	return write_limit(job_file(name, "reserve_bytes").s, 0);
}

int job_open_heat(const char *cgroup, uid_t user)
{
	int fd = open("/dev/" HEAT_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0 && dprintf(fd, "%u %s", user, cgroup) > 0)
		return fd;
	record_error("cannot profile through /dev/" HEAT_DEVICE ": %m; see dmesg");
	if (fd >= 0)
		close(fd);
	return -1;
}

int job_read_stats(const char *name, struct job_stats *stats)
{
	char text[4096];

	if (read_text(job_file(name, "stats").s, text, sizeof(text)))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(stats_lines); i++)
		if (!find_field(text, stats_lines[i].name,
				(uint64_t *)((char *)stats + stats_lines[i].offset)))
			return fail(
				"the loaded module is of another version; run 'sudo tieremu down', then 'up'");
	return 0;
}

uint64_t footprint_of(const struct limits *limits, const struct job_stats *stats)
{
	return limits->ignore_mapped_files ? stats->peak_bytes : stats->peak_with_files_bytes;
}

void job_stats_to_json(const struct job_stats *stats, json_object *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(stats_lines); i++)
		json_put_u64(object, stats_lines[i].name,
			     *(const uint64_t *)((const char *)stats + stats_lines[i].offset));
}

int job_read_cgroup(const char *name, struct path *cgroup)
{
	return read_text(job_file(name, "cgroup").s, cgroup->s, sizeof(cgroup->s));
}

enum sensor job_sensor(const char *name)
{
	char text[16];

	read_text(job_file(name, "sensor").s, text, sizeof(text));
	return strcmp(text, sensor_name(SENSOR_PMU)) == 0 ? SENSOR_PMU : SENSOR_PAGETABLE;
}

int job_start(const char *name, const char *cgroup, const struct limits *limits, enum sensor sensor)
{
	if (mkdir(job_file(name, "").s, 0755))
		return fail("cannot make the job '%s': %m; choose another --name", name);
	if (sensor == SENSOR_AUTO)
		sensor = sensor_for_link(&(struct link_model){ 0 });
	if (write_attribute(job_file(name, "sensor").s, sensor_name(sensor)))
		return -1;
	if (limits->paged && write_attribute(job_file(name, "mode").s, "paged"))
		return -1;
	if (job_write_limits(name, limits) ||
	    (limits->paged && job_write_paged_cap(cgroup, limits)))
		return -1;
	return write_attribute(job_file(name, "cgroup").s, cgroup);
}

int job_stop(const char *name)
{
	if (rmdir(job_file(name, "").s) && errno != ENOENT)
		return fail("cannot remove the job '%s': %m", name);
	return 0;
}
