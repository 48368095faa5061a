// SPDX-License-Identifier: MIT
#include "machine/module.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/journal.h"
#include "machine/process.h"
#include "machine/rights.h"

#define CONFIGFS "/sys/kernel/config"
#define CONFIGFS_MAGIC 0x62656570
#define LOG_PREFIX ";tieremu: "

bool module_loaded(void)
{
	return exists(sys_path("/sys/module/tieremu").s);
}

/* The release stands first in the module's "vermagic" string. */
static int read_release(const char *file, char *release, size_t size)
{
	FILE *stream OWNED_FILE = fopen(file, "re");
	size_t capacity = 0;
	char *entry = NULL;

	if (!stream)
		return fail("cannot read %s: %m; build it with make", file);
	release[0] = '\0';
	while (!release[0] && getdelim(&entry, &capacity, '\0', stream) > 0)
		if (strncmp(entry, "vermagic=", 9) == 0)
			snprintf(release, size, "%.*s", (int)strcspn(entry + 9, " "), entry + 9);
	free(entry);
	return release[0] ? 0 : fail("%s is no kernel module; give the path of tieremu.ko", file);
}

/*
 * The file that modprobe would load, such as DKMS's; empty if there is none. One in weak-updates
 * is another kernel's, and the structures that it reads are outside the ABI that let it be linked.
 */
static struct path indexed_module(void)
{
	struct utsname system;
	struct path folder;

	uname(&system);
	folder = sys_path("/lib/modules/%s", system.release);
	for_each_line(line, path("%s/modules.dep", folder.s).s) {
		line.text[strcspn(line.text, ":")] = '\0';
		if (fnmatch("tieremu.ko*", basename(line.text), 0) == 0 &&
		    !strstr(line.text, "weak-updates/"))
			return path("%s/%s", folder.s, line.text);
	}
	return (struct path){ "" };
}

int module_find(const char *given, struct path *file)
{
	struct utsname system;
	char release[128];

	if (given && need_admin("--module"))
		return -1;
	uname(&system);
	*file = given ? path("%s", given)
		      : beside_program(path("../kmod/%s/tieremu.ko", system.release).s);
	if (!given && !exists(file->s))
		*file = beside_program(path("../lib/tieremu/kmod/%s/tieremu.ko", system.release).s);
	if (!given && !exists(file->s)) {
		/* It may be compressed, so its release is left to modprobe. */
		*file = indexed_module();
		if (exists(file->s))
			return 0;
		return fail(
			"tieremu.ko is not built for Linux %s; install linux-headers-%s, and then tieremu-dkms, or run make",
			system.release, system.release);
	}
	if (read_release(file->s, release, sizeof(release)))
		return -1;
	if (strcmp(release, system.release) != 0)
		return fail(
			"%s is for Linux %s, and this is %s; install linux-headers-%s, and run make",
			file->s, release, system.release, system.release);
	return 0;
}

/* The kernel log from now on, or -1 where it is closed to us. */
static int open_log(void)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	return log;
}

/* Closes @log. After a failure, replaces the error with what the module said, if it spoke. */
static int explain(int log, int result)
{
	char record[2048];
	ssize_t length;

	if (log < 0)
		return result;
	while (result && (length = read(log, record, sizeof(record) - 1)) > 0) {
		const char *text;

		record[length] = '\0';
		text = strstr(record, LOG_PREFIX);
		if (text && !strstr(text, "taint")) {
			text += strlen(LOG_PREFIX);
			record_error("%.*s", (int)strcspn(text, "\n"), text);
		}
	}
	close(log);
	return result;
}

static int mount_configfs(void)
{
	struct statfs mounted;

	if (!exists(CONFIGFS)) {
		if (journal_add(UNDO_MODULE, "configfs", NULL))
			return -1;
		if (run_program((const char *[]){ "modprobe", "-q", "configfs", NULL }))
			return fail("cannot load configfs; install kmod and this kernel's modules");
	}
	if (!statfs(CONFIGFS, &mounted) && mounted.f_type == CONFIGFS_MAGIC)
		return 0;
	if (journal_add(UNDO_MOUNT, CONFIGFS, NULL))
		return -1;
	if (mount("configfs", CONFIGFS, "configfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return fail("cannot mount " CONFIGFS ": %m; run this outside any container");
	return 0;
}

static int probe(const char *file, const char *local, const char *remote, const char *cpus)
{
	int status = run_program((const char *[]){ "modprobe", "-q", "--first-time", "tieremu",
						   local, remote, cpus, NULL });

	if (status <= 0)
		return status;
	return fail(
		"modprobe cannot load %s; see dmesg, and under Secure Boot enrol the key that signed it",
		file);
}

static int insert(const char *file, const char *parameters)
{
	int fd = open(file, O_RDONLY | O_CLOEXEC), result = 0;

	if (fd < 0)
		return fail("cannot read %s: %m; build it with make", file);
	if (syscall(SYS_finit_module, fd, parameters, 0))
		result = fail("cannot load %s: %m; %s", file,
			      errno == EKEYREJECTED || errno == ENOKEY || errno == EPERM
				      ? "under Secure Boot, sign it with an enrolled key"
				      : "see dmesg");
	close(fd);
	return result;
}

int module_load(const char *file, const struct tier_plan *plan)
{
	struct path local = path("local_nodes=%s", idset_text(&plan->tiers.local_nodes).s);
	struct path remote = path("remote_nodes=%s", idset_text(&plan->tiers.remote_nodes).s);
	struct path cpus = path("remote_cpus=%s", remote_cpus_name(plan->remote_cpus));
	int log;

	if (mount_configfs() || journal_add(UNDO_MODULE, "tieremu", NULL))
		return -1;
	log = open_log();
	if (strcmp(file, indexed_module().s) == 0)
		return explain(log, probe(file, local.s, remote.s, cpus.s));
	return explain(log, insert(file, path("%s %s %s", local.s, remote.s, cpus.s).s));
}

int read_limit(const char *file, uint64_t *value)
{
	char text[32];

	*value = NO_LIMIT;
	if (read_text(file, text, sizeof(text)))
		return -1;
	return strcmp(text, "max") == 0 ? 0 : parse_count(text, 0, UINT64_MAX, value);
}

int write_attribute(const char *file, const char *text)
{
	int log = open_log();

	return explain(log, write_text(file, "%s", text));
}

int write_limit(const char *file, uint64_t value)
{
	return write_attribute(file, value == NO_LIMIT ? "max" : path("%" PRIu64, value).s);
}

uint64_t native_latency_ns(void)
{
	uint64_t ns = 0;

	read_u64(sys_path(TIEREMU_CONFIGFS "/native_latency_ns").s, &ns);
	return ns;
}
