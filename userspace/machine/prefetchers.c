// SPDX-License-Identifier: MIT
#include "machine/prefetchers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "config/cpu_model.h"
#include "machine/journal.h"
#include "machine/msr.h"
#include "machine/process.h"

/* Intel's MSR_MISC_FEATURE_CONTROL. A core's threads share it, and a set bit disables. */
#define MSR 0x1a4
/* The streamer and the adjacent line, as in Wahlgren et al.; and the adaptive multipath one. */
#define L2_BITS 0x03
#define AMP_BIT 0x20

#define DEVICES "/dev/cpu"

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

static struct path owner_for(const char *job)
{
	return path("the job '%s'", job);
}

int prefetchers_restore(const char *job)
{
	return journal_undo_for(owner_for(job).s);
}

static int undo_and_fail(const char *job)
{
	struct line cause = printable(last_error());

	prefetchers_restore(job);
	return fail("%s", cause.s);
}

/* All are read before any is written, since a write shows on the core's other thread too. */
static int switch_off(const char *devices, uint64_t bits, const struct idset *cpus, const char *job)
{
	bool some_on = false;
	uint64_t value;

	idset_for_each(cpu, cpus) {
		struct path device = path("%s/%d/msr", devices, cpu);

		if (msr_read(device.s, MSR, &value) ||
		    journal_add_for(owner_for(job).s, UNDO_MSR, device.s,
				    path("%x %" PRIx64 " %" PRIx64, MSR, bits, value).s))
			return -1;
		some_on |= (value & bits) != bits;
	}
	if (!some_on)
		return fail(
			"the prefetchers are off already, so there is nothing to compare; turn them on in the firmware");
	idset_for_each(cpu, cpus)
		if (msr_set_bits(path("%s/%d/msr", devices, cpu).s, MSR, bits, bits))
			return -1;
	return 0;
}

static int load_driver(const char *devices, const char *job)
{
	if (strcmp(devices, DEVICES) != 0 || exists("/sys/class/msr"))
		return 0;
	if (journal_add_for(owner_for(job).s, UNDO_MODULE, "msr", NULL))
		return -1;
	if (run_program((const char *[]){ "modprobe", "-q", "msr", NULL }))
		return fail("cannot load the msr driver; install kmod and this kernel's modules");
	return 0;
}

int prefetchers_off_in(const char *devices, uint64_t bits, const struct idset *cpus,
		       const char *job)
{
	/* A second call for the job must not take its own settings for the old ones. */
	if (prefetchers_restore(job))
		return -1;
	if (journal_owner_of(UNDO_MSR).s[0])
		return fail(
			"%s has the prefetchers off; wait for it, or if it is dead run 'sudo tieremu down'",
			journal_owner_of(UNDO_MSR).s);
	return load_driver(devices, job) || switch_off(devices, bits, cpus, job)
		       ? undo_and_fail(job)
		       : 0;
}

int prefetchers_off(const struct idset *cpus, const char *job)
{
	if (getenv("TIEREMU_SYSROOT"))
		return fail(
			"TIEREMU_SYSROOT describes another machine, so this one's prefetchers stay on; unset it");
	return prefetchers_check() ?: prefetchers_off_in(DEVICES, prefetchers_bits(), cpus, job);
}
