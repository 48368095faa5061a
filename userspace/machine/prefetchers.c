// SPDX-License-Identifier: MIT
#include "machine/prefetchers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/units.h"
#include "config/cpu_model.h"
#include "machine/journal.h"
#include "machine/process.h"

/* Intel's MSR_MISC_FEATURE_CONTROL. A core's threads share it, and a set bit disables. */
#define MSR 0x1a4
/* The streamer and the adjacent line, as in Wahlgren et al.; and the adaptive multipath one. */
#define L2_BITS 0x03
#define AMP_BIT 0x20

#define DRIVER "msr"

static const struct prefetcher_files machine = { "/dev/cpu", STATE_DIR "/prefetchers.json" };

/* Of family 6. */
static const struct {
	uint64_t model;
	uint64_t bits;
} known[] = {
	{ 0x3f, L2_BITS },	     { 0x4f, L2_BITS },		  { 0x55, L2_BITS },
	{ 0x6a, L2_BITS },	     { 0x6c, L2_BITS },		  { 0x8f, L2_BITS | AMP_BIT },
	{ 0xcf, L2_BITS | AMP_BIT }, { 0xad, L2_BITS | AMP_BIT }, { 0xae, L2_BITS | AMP_BIT },
};

uint64_t prefetchers_bits(void)
{
	struct cpu_model cpu;

	if (cpu_model_read(&cpu))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strcmp(cpu.vendor, "GenuineIntel") == 0 && cpu.family == 6 &&
		    cpu.model == known[i].model)
			return known[i].bits;
	record_error("the switch for the prefetchers of %s family %#" PRIx64 " model %#" PRIx64
		     " is not known; compare runs with them on and off in the firmware",
		     cpu.vendor, cpu.family, cpu.model);
	return 0;
}

int prefetchers_check(void)
{
	return prefetchers_bits() ? 0 : -1;
}

static int explain(const char *verb, int cpu)
{
	const char *remedy = "the CPU or its hypervisor lacks it; run on bare metal";

	if (errno == EPERM || errno == EACCES)
		remedy =
			"it needs root outside any container, no kernel lockdown (as under Secure Boot), and no msr.allow_writes=off";
	else if (errno == ENOENT || errno == ENXIO)
		remedy = "bring that CPU online, and run 'modprobe msr'";
	return fail("cannot %s the prefetchers' MSR %#x of CPU %d: %m; %s", verb, MSR, cpu, remedy);
}

static int transfer(const struct prefetcher_files *files, int cpu, bool writing, uint64_t *value)
{
	int fd = open(path("%s/%d/msr", files->devices, cpu).s,
		      (writing ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
	ssize_t done;

	if (fd < 0)
		return explain("open", cpu);
	errno = EIO;
	done = writing ? pwrite(fd, value, sizeof(*value), MSR)
		       : pread(fd, value, sizeof(*value), MSR);
	if (done != sizeof(*value))
		explain(writing ? "write" : "read", cpu);
	close(fd);
	return done == sizeof(*value) ? 0 : -1;
}

/* Gives @bits the values that they have in @wanted, and leaves the rest of the register alone. */
static int set_bits(const struct prefetcher_files *files, int cpu, uint64_t bits, uint64_t wanted)
{
	uint64_t value;

	if (transfer(files, cpu, false, &value))
		return -1;
	if (!((value ^ wanted) & bits))
		return 0;
	value = (value & ~bits) | (wanted & bits);
	if (transfer(files, cpu, true, &value) || transfer(files, cpu, false, &value))
		return -1;
	if ((value ^ wanted) & bits)
		return fail(
			"CPU %d ignores writes to the prefetchers' MSR %#x, as under most hypervisors; run on bare metal",
			cpu, MSR);
	return 0;
}

/* @record is NULL if there is none. */
static int load_record(const struct prefetcher_files *files, json_object **record)
{
	*record = NULL;
	if (!exists(files->record))
		return 0;
	*record = json_load(files->record);
	if (json_object_is_type(json_get(*record, "cpus"), json_type_array))
		return 0;
	json_object_put(*record);
	*record = NULL;
	return fail("%s is damaged; check MSR %#x with rdmsr, and remove the file", files->record,
		    MSR);
}

static bool is_owner(json_object *record, const char *owner)
{
	return record && strcmp(json_get_text(record, "owner"), owner) == 0;
}

/* Goes on past a CPU that fails, and then keeps the record for another try. */
static int put_back(const struct prefetcher_files *files, json_object *record)
{
	json_object *cpus = json_get(record, "cpus");
	int result = 0;

	for (size_t i = 0; i < json_object_array_length(cpus); i++) {
		json_object *entry = json_object_array_get_idx(cpus, i);

		if (set_bits(files, json_get_u64(entry, "cpu"),
			     json_get_u64(record, "bits") & (L2_BITS | AMP_BIT),
			     json_get_u64(entry, "value")))
			result = -1;
	}
	if (!result && unlink(files->record))
		return fail("cannot remove %s: %m", files->record);
	return result;
}

int prefetchers_restore_in(const struct prefetcher_files *files, const char *owner)
{
	json_object *record;
	int result = load_record(files, &record);

	if (is_owner(record, owner))
		result = put_back(files, record);
	json_object_put(record);
	return result;
}

static int check_free(const struct prefetcher_files *files)
{
	json_object *record;
	int result = load_record(files, &record);

	if (record)
		result = fail(
			"the job '%s' has the prefetchers off; wait for it, or if it is dead run 'sudo tieremu down'",
			json_get_text(record, "owner"));
	json_object_put(record);
	return result;
}

/* All are read before any is written, since a write shows on the core's other thread too. */
static int save_record(const struct prefetcher_files *files, uint64_t bits,
		       const struct idset *cpus, json_object *record)
{
	json_object *entries = json_put_array(record, "cpus");
	bool some_on = false;

	idset_for_each(cpu, cpus) {
		json_object *entry = json_append_object(entries);
		uint64_t value;

		if (transfer(files, cpu, false, &value))
			return -1;
		json_put_u64(entry, "cpu", cpu);
		json_put_u64(entry, "value", value);
		some_on |= (value & bits) != bits;
	}
	if (!some_on)
		return fail(
			"the prefetchers are off already, so there is nothing to compare; turn them on in the firmware");
	json_put_u64(record, "bits", bits);
	return json_save(record, files->record);
}

static int switch_off(const struct prefetcher_files *files, uint64_t bits, const struct idset *cpus,
		      json_object *record)
{
	idset_for_each(cpu, cpus) {
		struct line cause;

		if (!set_bits(files, cpu, bits, bits))
			continue;
		cause = printable(last_error());
		put_back(files, record);
		return fail("%s", cause.s);
	}
	return 0;
}

int prefetchers_off_in(const struct prefetcher_files *files, uint64_t bits,
		       const struct idset *cpus, const char *owner)
{
	json_object *record;
	int result;

	/* A second call by the owner must not take its own settings for the old ones. */
	if (prefetchers_restore_in(files, owner) || check_free(files))
		return -1;
	record = json_object_new_object();
	json_put_text(record, "owner", owner);
	result = save_record(files, bits, cpus, record) ?: switch_off(files, bits, cpus, record);
	json_object_put(record);
	return result;
}

static int load_driver(void)
{
	if (exists("/sys/class/" DRIVER))
		return 0;
	if (journal_add(UNDO_MODULE, DRIVER, NULL))
		return -1;
	if (run_program((const char *[]){ "modprobe", "-q", DRIVER, NULL }))
		return fail("cannot load the msr driver; install kmod and this kernel's modules");
	return 0;
}

/* Unloads the driver if it was loaded for this, and no record needs it. Keeps the error. */
static int release_driver(int result)
{
	struct line cause = printable(last_error());

	if (!exists(machine.record) && journal_unset(DRIVER))
		warning("%s", last_error());
	return result ? fail("%s", cause.s) : 0;
}

int prefetchers_off(const struct idset *cpus, const char *owner)
{
	uint64_t bits;

	if (getenv("TIEREMU_SYSROOT"))
		return fail(
			"TIEREMU_SYSROOT describes another machine, so this one's prefetchers stay on; unset it");
	bits = prefetchers_bits();
	if (!bits)
		return -1;
	return release_driver(load_driver() ?: prefetchers_off_in(&machine, bits, cpus, owner));
}

int prefetchers_restore(const char *owner)
{
	json_object *record;
	int result = load_record(&machine, &record);

	if (is_owner(record, owner))
		result = release_driver(load_driver() ?: put_back(&machine, record));
	json_object_put(record);
	return result;
}
