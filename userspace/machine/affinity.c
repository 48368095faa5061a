// SPDX-License-Identifier: MIT
/*
 * The file has a record for each thread and interrupt that is pinned: the CPUs that its owner
 * `wanted`, and those that it was `left` with when last seen. If it has others by the next change,
 * someone has pinned it anew, and that counts. Only a pinning that the kernel has dropped is ever
 * written, so a kernel that remembers what a task asked for goes on remembering it.
 */
#include "machine/affinity.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/process.h"

/* The kernel's flag of a thread that only it may place. */
#define PF_NO_SETAFFINITY 0x04000000

struct survey {
	/* After a change: a pinning that is gone is the kernel's doing. */
	bool restoring;
	struct idset online;
	/* When the last survey began, in the clock ticks of /proc/PID/stat. */
	uint64_t since;
	json_object *old;
	json_object *records;
};

/* A thread or an interrupt. */
struct subject {
	bool is_irq;
	int id;
	/* Tells it from a later one with the same number: a start time, or an interrupt's users. */
	struct line identity;
	struct idset cpus;
	/* What it could have now. */
	struct idset offered;
	/* The process that it took its CPUs from, if it is new since the last survey; else 0. */
	pid_t creator;
};

static int depth;

static struct idset get_cpus(json_object *object, const char *key)
{
	struct idset cpus = { 0 };

	idset_parse(json_get_text(object, key), &cpus);
	return cpus;
}

static struct path name_of(bool is_irq, int id)
{
	return path("%s %d", is_irq ? "interrupt" : "task", id);
}

static struct path irq_file(int irq)
{
	return path("/proc/irq/%d/smp_affinity_list", irq);
}

static void pin(struct subject *subject, const struct idset *wanted)
{
	struct task task;
	int failed;

	if (subject->is_irq)
		failed = write_text(irq_file(subject->id).s, "%s", idset_text(wanted).s);
	else
		failed = sched_setaffinity(subject->id, sizeof(*wanted), (const cpu_set_t *)wanted);
	if (failed && errno != ESRCH && errno != ENOENT)
		warning("%s was pinned to CPU %s, and cannot be again: %m",
			name_of(subject->is_irq, subject->id).s, idset_text(wanted).s);
	if (subject->is_irq)
		read_idset(irq_file(subject->id).s, &subject->cpus);
	else if (!task_of_pid(subject->id, &task))
		subject->cpus = task.cpus;
}

static bool is_unpinned(const struct subject *subject)
{
	return idset_within(&subject->offered, &subject->cpus);
}

/* Whether what has become of @subject since its @record can be the kernel's doing. */
static bool still_holds(const struct survey *survey, const struct subject *subject,
			json_object *record)
{
	struct idset left = get_cpus(record, "left");

	if (strcmp(json_get_text(record, "identity"), subject->identity.s) != 0)
		return false;
	if (idset_equal(&subject->cpus, &left))
		return true;
	/* An idle interrupt moves only when it next fires. If its CPUs go first, it stays put. */
	if (subject->is_irq && survey->restoring && !idset_intersects(&left, &survey->online))
		return true;
	/* A task that sleeps keeps CPUs that have gone. When it wakes, it gets all, those too. */
	if (!idset_intersects(&left, &survey->online) && idset_within(&left, &subject->cpus))
		return is_unpinned(subject);
	return survey->restoring && is_unpinned(subject);
}

/* A task that was started while its creator was off its own CPUs would have had those. */
static json_object *inherited(const struct survey *survey, const struct subject *subject)
{
	json_object *record = json_get(survey->records, name_of(false, subject->creator).s);
	struct idset found = get_cpus(record, "found"), wanted = get_cpus(record, "wanted");

	return record && idset_equal(&found, &subject->cpus) && !idset_within(&found, &wanted)
		       ? record
		       : NULL;
}

static bool needs_pinning(const struct subject *subject, const struct idset *wanted, bool is_ours)
{
	struct idset possible = idset_and(wanted, &subject->offered);

	if (!idset_count(&possible))
		return false;
	/* Given while some were offline, the kernel may have kept only the others. */
	if (is_ours && !idset_within(&possible, &subject->cpus))
		return true;
	/* An interrupt that loses its CPUs gets those that are online then, and no more later. */
	return (subject->is_irq || is_unpinned(subject)) && !idset_within(&subject->cpus, wanted);
}

static void visit(struct survey *survey, struct subject *subject)
{
	struct path name = name_of(subject->is_irq, subject->id);
	json_object *record = json_get(survey->old, name.s);
	struct idset found = subject->cpus, wanted;
	bool is_ours;

	if (!record || !still_holds(survey, subject, record))
		record = inherited(survey, subject);
	if (!record && is_unpinned(subject))
		return;
	wanted = record ? get_cpus(record, "wanted") : found;
	is_ours = json_object_get_boolean(json_get(record, "ours"));
	if (survey->restoring && needs_pinning(subject, &wanted, is_ours)) {
		pin(subject, &wanted);
		is_ours = true;
	}

	record = json_put_object(survey->records, name.s);
	json_put_text(record, "identity", subject->identity.s);
	json_put_bool(record, "ours", is_ours);
	json_put_text(record, "wanted", idset_text(&wanted).s);
	json_put_text(record, "found", idset_text(&found).s);
	json_put_text(record, "left", idset_text(&subject->cpus).s);
}

/* The CPUs of the nearest cgroup that has the controller. */
static void read_cpuset(pid_t tid, struct idset *offered)
{
	struct path cgroup;
	struct idset cpus;

	if (cgroup_of_pid(tid, &cgroup))
		return;
	while (read_idset(cgroup_file(cgroup.s, "cpuset.cpus.effective").s, &cpus)) {
		char *slash = strrchr(cgroup.s, '/');

		if (!slash)
			return;
		*slash = '\0';
	}
	*offered = idset_and(offered, &cpus);
}

static void visit_thread(struct survey *survey, int pid, int tid)
{
	struct subject subject = { .id = tid, .offered = survey->online };
	char text[1024], *fields;
	unsigned int flags;
	struct task task;
	uint64_t start;

	/* The name comes before the fields, and may hold anything. */
	if (read_text(path("/proc/%d/task/%d/stat", pid, tid).s, text, sizeof(text)) ||
	    !(fields = strrchr(text, ')')) ||
	    sscanf(fields,
		   ") %*s %*s %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64,
		   &flags, &start) != 2 ||
	    flags & PF_NO_SETAFFINITY || task_of_pid(tid, &task))
		return;
	snprintf(subject.identity.s, sizeof(subject.identity.s), "%" PRIu64, start);
	subject.cpus = task.cpus;
	if (start >= survey->since && task.has_memory)
		subject.creator = tid == pid ? task.parent : pid;
	if (!is_unpinned(&subject))
		read_cpuset(tid, &subject.offered);
	visit(survey, &subject);
}

static void visit_irq(struct survey *survey, int unused, int irq)
{
	struct subject subject = { .is_irq = true, .id = irq, .offered = survey->online };

	(void)unused;
	read_text(path("/sys/kernel/irq/%d/actions", irq).s, subject.identity.s,
		  sizeof(subject.identity.s));
	if (!read_idset(irq_file(irq).s, &subject.cpus))
		visit(survey, &subject);
}

static int is_number(const struct dirent *entry)
{
	return isdigit((unsigned char)entry->d_name[0]);
}

/* In rising order, which puts a task after its creator unless the numbers have wrapped. */
static void for_each_number(struct survey *survey, const char *folder, int owner,
			    void (*each)(struct survey *survey, int owner, int number))
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_number, versionsort);

	for (int i = 0; i < count; i++) {
		each(survey, owner, (int)strtol(entries[i]->d_name, NULL, 10));
		free(entries[i]);
	}
	free(entries);
}

static void visit_process(struct survey *survey, int unused, int pid)
{
	(void)unused;
	for_each_number(survey, path("/proc/%d/task", pid).s, pid, visit_thread);
}

static uint64_t ticks_since_boot(void)
{
	uint64_t per_s = sysconf(_SC_CLK_TCK);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * per_s + now.tv_nsec * per_s / NS_PER_S;
}

static int read_online(struct idset *online)
{
	return read_idset("/sys/devices/system/cpu/online", online);
}

static int take_survey(bool restoring)
{
	struct survey survey = { .restoring = restoring };
	json_object *before OWNED_JSON = NULL, *after OWNED_JSON = NULL;

	if (read_online(&survey.online))
		return -1;
	before = json_load(AFFINITY_FILE);
	survey.old = json_get(before, "records");
	survey.since = json_get_u64(before, "ticks");

	after = json_object_new_object();
	json_put_bool(after, "changing", !restoring);
	json_put_text(after, "online", idset_text(&survey.online).s);
	json_put_u64(after, "ticks", ticks_since_boot());
	survey.records = json_put_object(after, "records");
	for_each_number(&survey, "/proc", 0, visit_process);
	for_each_number(&survey, "/proc/irq", 0, visit_irq);

	return json_save(after, AFFINITY_FILE);
}

/* By a tieremu that was killed, or by a plain rmmod, which brings the CPUs back. */
static bool change_went_unrepaired(void)
{
	json_object *saved OWNED_JSON = json_load(AFFINITY_FILE);
	struct idset then = get_cpus(saved, "online"), now;

	return saved && (json_object_get_boolean(json_get(saved, "changing")) ||
			 (!read_online(&now) && !idset_equal(&then, &now)));
}

int affinity_save(void)
{
	if (!depth && ((change_went_unrepaired() && take_survey(true)) || take_survey(false)))
		return -1;
	depth++;
	return 0;
}

void affinity_restore(void)
{
	struct line cause = printable(last_error());

	if (!--depth && take_survey(true))
		warning("pinnings may be lost: %s", last_error());
	record_error("%s", cause.s);
}
