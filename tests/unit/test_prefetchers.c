// SPDX-License-Identifier: MIT
/* Switching the prefetchers, with plain files for the CPUs' registers. */
#include <fcntl.h>
#include <sys/mman.h>

#include "machine/prefetchers.h"
#include "scratch.h"

#define MSR 0x1a4
#define RECORD "run/tieremu/journal.json"

static struct path device(int cpu)
{
	return path("cpu/%d/msr", cpu);
}

static void set(int cpu, uint64_t value)
{
	int fd;

	put(device(cpu).s, "");
	fd = open(device(cpu).s, O_WRONLY);
	CHECK(pwrite(fd, &value, sizeof(value), MSR) == sizeof(value));
	close(fd);
}

static uint64_t get(int cpu)
{
	int fd = open(device(cpu).s, O_RDONLY);
	uint64_t value = 0;

	CHECK(pread(fd, &value, sizeof(value), MSR) == sizeof(value));
	close(fd);
	return value;
}

static void begin(void)
{
	remove_tree("cpu");
	put(RECORD, "");
	remove(RECORD);
	set(0, 0x00);
	set(1, 0x42);
	set(2, 0x08);
}

static bool is_as_before(void)
{
	return get(0) == 0x00 && get(1) == 0x42 && get(2) == 0x08 && !exists(RECORD);
}

static int off(const char *list, const char *owner)
{
	struct idset cpus;

	return idset_parse(list, &cpus) ?: prefetchers_off_in("cpu", 0x23, &cpus, owner);
}

static void only_intel_servers_have_a_known_switch(void)
{
	put_cpu(6, 0x3f, 2);
	CHECK(!prefetchers_check() && prefetchers_bits() == 0x03);
	put_cpu(6, 0x55, 4);
	CHECK(prefetchers_bits() == 0x03);
	put_cpu(6, 0x8f, 8);
	CHECK(prefetchers_bits() == 0x23);
	put_cpu(6, 0x57, 1);
	CHECK(prefetchers_check() && has(last_error(), "GenuineIntel family 0x6 model 0x57"));
	put_cpu(0x19, 0x55, 1);
	CHECK(prefetchers_check() && has(last_error(), "AuthenticAMD"));
}

/* With an unknown model and no CPUs, so that a broken guard would still touch nothing. */
static void a_description_of_another_machine_never_leads_to_a_write(void)
{
	put_cpu(0x19, 0x01, 1);
	CHECK(prefetchers_off(&(struct idset){ 0 }, "a") && has(last_error(), "TIEREMU_SYSROOT"));
}

static void only_the_bits_and_cpus_asked_for_change_and_they_come_back(void)
{
	begin();
	CHECK(!off("0-1", "a") && get(0) == 0x23 && get(1) == 0x63 && get(2) == 0x08);
	CHECK(!prefetchers_restore("a") && is_as_before());
	CHECK(!prefetchers_restore("a") && is_as_before());

	CHECK(!off("0", "a"));
	set(0, 0x27);
	CHECK(!prefetchers_restore("a") && get(0) == 0x04);
}

static void the_threads_of_a_core_share_one_register(void)
{
	begin();
	CHECK(!remove(device(1).s) && !link(device(0).s, device(1).s));
	CHECK(!off("0-1", "a") && get(1) == 0x23);
	CHECK(!prefetchers_restore("a") && get(0) == 0);
}

static void there_is_one_owner(void)
{
	begin();
	CHECK(!off("0", "a") && !off("0-1", "a"));
	CHECK(off("2", "b") && has(last_error(), "the job 'a'") && get(2) == 0x08);
	CHECK(!prefetchers_restore("b") && get(0) == 0x23);
	CHECK(!prefetchers_restore("a") && is_as_before());
}

static void nothing_is_written_without_a_record(void)
{
	begin();
	CHECK(!rmdir("run/tieremu") && off("0-2", "a") && is_as_before());
	begin();
	CHECK(off("0-3", "a") && has(last_error(), "cpu/3/msr") && is_as_before());
	put(RECORD, "{");
	CHECK(off("0", "a") && has(last_error(), "damaged") && get(0) == 0);
}

static void a_write_that_is_ignored_or_refused_undoes_the_others(void)
{
	int fd = memfd_create("msr", MFD_ALLOW_SEALING);

	begin();
	set(3, 0);
	CHECK(!remove(device(3).s) && !symlink("/dev/zero", device(3).s));
	CHECK(off("0-3", "a") && has(last_error(), "cpu/3/msr ignores writes") && is_as_before());

	/* A sealed file refuses a write with EPERM, as the driver does. */
	CHECK(!ftruncate(fd, 4096) && !fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));
	CHECK(!remove(device(3).s) && !symlink(path("/proc/self/fd/%d", fd).s, device(3).s));
	CHECK(off("0-3", "a") && is_as_before());
	CHECK(has(last_error(), "lockdown") && has(last_error(), "msr.allow_writes"));
	close(fd);
}

static void prefetchers_that_are_off_already_are_named(void)
{
	begin();
	set(0, 0x2f);
	CHECK(off("0", "a") && has(last_error(), "off already") && !exists(RECORD));
}

static void a_cpu_that_is_away_is_restored_on_the_next_try(void)
{
	begin();
	CHECK(!off("0-2", "a") && !rename("cpu/1", "away"));
	CHECK(prefetchers_restore("a") && has(last_error(), "online"));
	CHECK(get(0) == 0x00 && get(2) == 0x08 && !rename("away", "cpu/1"));
	CHECK(!prefetchers_restore("a") && is_as_before());
}

int main(void)
{
	scratch_enter();
	RUN(only_intel_servers_have_a_known_switch);
	RUN(a_description_of_another_machine_never_leads_to_a_write);
	RUN(only_the_bits_and_cpus_asked_for_change_and_they_come_back);
	RUN(the_threads_of_a_core_share_one_register);
	RUN(there_is_one_owner);
	RUN(nothing_is_written_without_a_record);
	RUN(a_write_that_is_ignored_or_refused_undoes_the_others);
	RUN(prefetchers_that_are_off_already_are_named);
	RUN(a_cpu_that_is_away_is_restored_on_the_next_try);
	remove_tree(scratch);
	return finish();
}
