// SPDX-License-Identifier: MIT
#include "machine/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/tiers.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/confines.h"
#include "machine/msr.h"
#include "machine/process.h"

#define JOURNAL (path("%s/journal.json", state_folder().s).s)

/* As they stand in the file, which another version may have to undo. */
static const char *const undo_names[] = {
	[UNDO_SETTING] = "setting", [UNDO_CONTROLLER] = "controller", [UNDO_MKDIR] = "mkdir",
	[UNDO_MOUNT] = "mount",	    [UNDO_MODULE] = "module",	      [UNDO_LEAF] = "leaf",
	[UNDO_MSR] = "msr",
};

static int lock_fd = -1, lock_depth;

/* A $TIEREMU_SYSROOT with no /run stands in for only a few of this machine's files. */
static struct path state_folder(void)
{
	return exists(sys_path("/run").s) ? sys_path(STATE_DIR) : path(STATE_DIR);
}

int state_lock(void)
{
	struct path folder = state_folder(), lock = path("%s/lock", folder.s);

	if (lock_depth++)
		return 0;
	/* Users read the state, whatever root's umask is. */
	umask(022);
	if (mkdir(folder.s, 0755) && errno != EEXIST)
		return fail("cannot make %s: %m", folder.s);
	lock_fd = open(lock.s, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock_fd < 0 || flock(lock_fd, LOCK_EX))
		return fail("cannot lock %s: %m", lock.s);
	return 0;
}

void state_unlock(void)
{
	if (--lock_depth)
		return;
	flock(lock_fd, LOCK_UN);
	close(lock_fd);
	lock_fd = -1;
}

static json_object *load_journal(void)
{
	json_object *journal;

	if (exists(JOURNAL)) {
		journal = json_load(JOURNAL);
		if (json_object_is_type(json_get(journal, "undo"), json_type_array))
			return journal;
		json_object_put(journal);
		record_error("%s is damaged; undo what it lists by hand, and remove it", JOURNAL);
		return NULL;
	}
	journal = json_object_new_object();
	json_put_array(journal, "undo");
	return journal;
}

int journal_add_for(const char *owner, enum undo undo, const char *subject, const char *value)
{
	json_object *journal OWNED_JSON = load_journal(), *entry;

	if (!journal)
		return -1;
	entry = json_append_object(json_get(journal, "undo"));
	json_put_text(entry, "kind", undo_names[undo]);
	json_put_text(entry, "subject", subject);
	json_put_text(entry, "value", value);
	json_put_text(entry, "owner", owner);
	return json_save(journal, JOURNAL);
}

int journal_add(enum undo undo, const char *subject, const char *value)
{
	return journal_add_for(NULL, undo, subject, value);
}

int read_setting(const char *file, char *text, size_t size)
{
	char *chosen;

	if (read_text(file, text, size))
		return -1;
	chosen = strchr(text, '[');
	if (chosen) {
		*strchrnul(chosen, ']') = '\0';
		memmove(text, chosen + 1, strlen(chosen + 1) + 1);
	}
	return 0;
}

static int ensure_setting(const char *file, const char *value)
{
	char now[256];

	if (!read_setting(file, now, sizeof(now)) && strcmp(now, value) == 0)
		return 0;
	return write_text(file, "%s", value);
}

int journal_set(const char *file, const char *value)
{
	char old[256];

	if (read_setting(file, old, sizeof(old)) || journal_add(UNDO_SETTING, file, old))
		return -1;
	return value ? ensure_setting(file, value) : 0;
}

size_t journal_length(void)
{
	json_object *journal OWNED_JSON = load_journal();

	return json_length(json_get(journal, "undo"));
}

static bool is_kind(json_object *entry, enum undo undo)
{
	return strcmp(json_get_text(entry, "kind"), undo_names[undo]) == 0;
}

struct line journal_owner_of(enum undo undo)
{
	json_object *journal OWNED_JSON = load_journal();

	json_for_each(entry, json_get(journal, "undo"))
		if (is_kind(entry, undo))
			return printable(json_get_text(entry, "owner"));
	return (struct line){ "" };
}

/* @next is the character that follows @start. */
static bool has_subject(const char *start, char next)
{
	json_object *journal OWNED_JSON = load_journal();
	size_t length = strlen(start);

	json_for_each(entry, json_get(journal, "undo")) {
		const char *subject = json_get_text(entry, "subject");

		if (strncmp(subject, start, length) == 0 && subject[length] == next)
			return true;
	}
	return false;
}

bool journal_has(const char *subject)
{
	return has_subject(subject, '\0');
}

bool journal_has_below(const char *folder)
{
	return has_subject(folder, '/');
}

/* The kernel would drop such a limit with the controller, and not complain. */
static bool child_sets_limit(const char *folder, const char *controller)
{
	DIR *children = opendir(folder);
	bool found = false;

	if (!children)
		return false;
	for (struct dirent *child; !found && (child = readdir(children));)
		found = child->d_type == DT_DIR && strcmp(child->d_name, ".") != 0 &&
			strcmp(child->d_name, "..") != 0 &&
			folder_sets_limit(path("%s/%s", folder, child->d_name).s, controller);
	closedir(children);
	return found;
}

/* Any user can hold the module, by opening one of its files. */
static int refuse_unload(const char *module)
{
	int error = errno;
	pid_t holder = holder_of(TIEREMU_CONFIGFS "/") ?: holder_of("/dev/tieremu");
	struct task task;

	if (strcmp(module, "tieremu") == 0 && holder && !task_of_pid(holder, &task))
		return fail(
			"cannot unload tieremu, since process %d (%s) has a file of it open; end that, and try again",
			holder, printable(task.name).s);
	return fail("cannot unload %s: %s; see what uses it with lsmod", module, strerror(error));
}

static int unload(const char *module)
{
	/* A reader of its files pins it for a moment. */
	for (int tries = 0; syscall(SYS_delete_module, module, O_NONBLOCK); tries++) {
		if (errno == ENOENT)
			break;
		if (tries == 20)
			return refuse_unload(module);
		sleep_ns(50 * NS_PER_MS);
	}
	return 0;
}

/* What others have come to rely on since stays, with a warning; only our own things must go. */
static int undo_entry(json_object *entry)
{
	const char *subject = json_get_text(entry, "subject"),
		   *value = json_get_text(entry, "value");
	unsigned int address;
	uint64_t bits, old;

	if (is_kind(entry, UNDO_MSR) &&
	    sscanf(value, "%x %" SCNx64 " %" SCNx64, &address, &bits, &old) == 3)
		return msr_set_bits(subject, address, bits, old);
	if (is_kind(entry, UNDO_SETTING))
		return exists(subject) ? ensure_setting(subject, value) : 0;
	if (is_kind(entry, UNDO_MKDIR))
		return rmdir(subject) && errno != ENOENT
			       ? fail("cannot remove %s: %m; empty it, and try again", subject)
			       : 0;
	if (is_kind(entry, UNDO_CONTROLLER)) {
		if (exists(subject) &&
		    (child_sets_limit(subject, value) ||
		     write_text(path("%s/cgroup.subtree_control", subject).s, "-%s", value)))
			warning("the %s controller stays on in %s, since other cgroups use it now",
				value, subject);
	} else if (is_kind(entry, UNDO_LEAF)) {
		if (cgroup_dissolve(path("%s%s", subject + strlen(CGROUP_MOUNT), value).s))
			warning("the cgroup %s%s stays: %s", subject, value, last_error());
	} else if (is_kind(entry, UNDO_MOUNT)) {
		if (umount(subject) && errno != EINVAL && errno != ENOENT)
			warning("%s stays mounted: %m", subject);
	} else if (!is_kind(entry, UNDO_MODULE)) {
		return fail("%s is from a newer tieremu; run that one's 'down'", JOURNAL);
	} else if (unload(subject)) {
		if (strcmp(subject, "tieremu") == 0)
			return -1;
		warning("%s stays loaded, since something else uses it now", subject);
	}
	return 0;
}

/* All entries, or those whose @key has @value. */
static int undo_entries(const char *key, const char *value)
{
	json_object *journal OWNED_JSON = load_journal(), *entries = json_get(journal, "undo");
	int result = 0;

	if (!journal)
		return -1;
	for (size_t i = json_object_array_length(entries); i; i--) {
		json_object *entry = json_object_array_get_idx(entries, i - 1);

		if (key && strcmp(json_get_text(entry, key), value) != 0)
			continue;
		/* One CPU that is away must not keep the others as they are. */
		if (result && !is_kind(entry, UNDO_MSR))
			break;
		if (undo_entry(entry) || json_object_array_del_idx(entries, i - 1, 1) ||
		    json_save(journal, JOURNAL))
			result = -1;
	}
	if (!json_object_array_length(entries))
		unlink(JOURNAL);
	return result;
}

int journal_unset(const char *file)
{
	return undo_entries("subject", file);
}

int journal_undo_for(const char *owner)
{
	return undo_entries("owner", owner);
}

int journal_undo(void)
{
	return undo_entries(NULL, NULL);
}
