// SPDX-License-Identifier: MIT
#include "machine/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/swap.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "machine/cgroup.h"
#include "machine/job.h"
#include "machine/journal.h"
#include "machine/module.h"

/* With a number after it. */
#define DEVICE "/dev/tieremu"
#define SIZE_FILE TIEREMU_CONFIGFS "/pool_bytes"
#define PAGE_CLUSTER "/proc/sys/vm/page-cluster"
#define SWAPPINESS "/proc/sys/vm/swappiness"
#define PAGE_BYTES 4096
/* Each CPU keeps up to so many slots that were freed, and they stay charged meanwhile. */
#define FREED_SLOTS 64
/* udev opens a new device for a moment, and one that was written to. */
#define UDEV_TIMEOUT_NS (30 * NS_PER_S)

/* The first page of a swap area. */
struct swap_header {
	char boot[1024];
	uint32_t version;
	uint32_t last_page;
	char unused[PAGE_BYTES - 1024 - 8 - 10];
	char magic[10];
};

struct swaps {
	/* A bit for each of the pool's devices that is swap. */
	uint32_t devices;
	uint64_t pool_used;
	bool has_others;
	uint64_t others_free;
};

static struct swaps read_swaps(void)
{
	struct swaps swaps = { 0 };
	uint64_t size, used;
	unsigned int number;

	for_each_line(line, "/proc/swaps") {
		if (sscanf(line.text, "%*s %*s %" SCNu64 " %" SCNu64, &size, &used) != 2)
			continue;
		if (sscanf(line.text, DEVICE "%u", &number) != 1 || number >= 32) {
			swaps.has_others = true;
			swaps.others_free += (size - used) * KIB;
			continue;
		}
		swaps.devices |= 1U << number;
		swaps.pool_used += used * KIB;
	}
	return swaps;
}

static uint64_t device_bytes(void)
{
	uint64_t bytes;

	return read_u64(SIZE_FILE, &bytes) ? 0 : bytes;
}

bool pool_exists(void)
{
	return device_bytes();
}

bool pool_has_pages_of(const char *cgroup)
{
	uint64_t bytes;

	return pool_exists() && !read_u64(cgroup_file(cgroup, "memory.swap.current").s, &bytes) &&
	       bytes > (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * FREED_SLOTS * PAGE_BYTES;
}

struct pool_settings pool_settings(const char *cgroup)
{
	struct pool_settings settings = { 0 };

	read_limit(cgroup_file(cgroup, "memory.swap.max").s, &settings.bytes);
	read_u64(PAGE_CLUSTER, &settings.page_cluster);
	read_u64(SWAPPINESS, &settings.swappiness);
	return settings;
}

int pool_read(struct pool_state *state)
{
	uint64_t usable, listed;
	char text[1024];

	if (read_text(TIEREMU_CONFIGFS "/stats", text, sizeof(text)))
		return -1;
	if (!find_field(text, "pool_room_bytes", &state->room_bytes) ||
	    !find_field(text, "pool_owed_bytes", &state->owed_bytes) ||
	    !find_field(text, "pool_steers", &state->steers) ||
	    !find_field(text, "local_usable_bytes", &usable) ||
	    !find_field(text, "local_listed_bytes", &listed))
		return fail(
			"the loaded module is of another version; run 'sudo tieremu down', then 'up'");
	state->local_free_bytes = usable + listed;
	return 0;
}

static struct path device(int number)
{
	return path(DEVICE "%d", number);
}

/* Each has a priority of its own, or a search for other swap would not get past them. */
static int swap_on(const char *file, int rank)
{
	struct swap_header header = { .version = 1 };
	int fd = open(file, O_WRONLY | O_SYNC | O_CLOEXEC);
	bool written;

	if (fd < 0)
		return fail("cannot open %s: %m; mount devtmpfs on /dev", file);
	header.last_page = lseek(fd, 0, SEEK_END) / PAGE_BYTES - 1;
	memcpy(header.magic, "SWAPSPACE2", sizeof(header.magic));
	written = pwrite(fd, &header, sizeof(header), 0) == sizeof(header);
	close(fd);
	if (!written || swapon(file, SWAP_FLAG_PREFER | (SWAP_FLAG_PRIO_MASK - rank)))
		return fail("cannot swap to %s: %m; see dmesg", file);
	return 0;
}

static int swap_on_all(void)
{
	uint32_t in_use = read_swaps().devices;

	for (int i = 0; exists(path("/sys/block/tieremu%d", i).s); i++)
		if (!(in_use & 1U << i) && swap_on(device(i).s, i))
			return -1;
	return 0;
}

/* Both sysctls act on all who can swap, so they are set only where that is none but paged jobs. */
static int suit_machine(const struct swaps *swaps)
{
	struct pool_state state;
	uint64_t swappiness;

	/* A fault then fetches one page, and a job's data is evicted as readily as its code. */
	if (!swaps->has_others && !swaps->devices &&
	    (journal_set(PAGE_CLUSTER, "0") || journal_set(SWAPPINESS, "100")))
		return -1;
	if (pool_read(&state) || read_u64(SWAPPINESS, &swappiness))
		return -1;
	if (swaps->has_others && !state.steers)
		return fail(
			"on this kernel the pool would keep other processes from the machine's own swap; turn that off with swapoff");
	if (!swappiness)
		return fail(
			"no cgroup can page out at a vm.swappiness of 0, and others on this machine may rely on it; raise it, or turn the machine's own swap off");
	return 0;
}

int pool_start(uint64_t bytes)
{
	struct swaps swaps = read_swaps();

	if (bytes >= device_bytes() + MIN_POOL_BYTES && write_limit(SIZE_FILE, bytes))
		return -1;
	return suit_machine(&swaps) ?: swap_on_all();
}

/* swapoff charges each page to its cgroup again, which kills there if it passes memory.max. */
static int check_fits(const char *folder, void *unused)
{
	struct cgroup_memory memory;

	(void)unused;
	if (cgroup_read_memory(folder, &memory) || !memory.swapped ||
	    memory.held - memory.droppable + memory.swapped <= memory.limit)
		return 0;
	return fail(
		"%s is swapped out of %s, and would not fit back under its memory.max; raise that, or end its processes and remove their files from tmpfs, and run 'sudo tieremu down'",
		size_text(memory.swapped).s, folder);
}

/* A paged job cannot make way by swapping elsewhere. */
static int check_jobs_fit(void)
{
	struct path cgroup;
	int result = 0;
	glob_t jobs OWNED_GLOB = { 0 };

	job_list(&jobs);
	for (size_t i = 0; !result && i < jobs.gl_pathc; i++)
		if (job_is_paged(jobs.gl_pathv[i]) && !job_read_cgroup(jobs.gl_pathv[i], &cgroup) &&
		    cgroup.s[0] && !cgroup_resolve(path("%s", cgroup.s).s, &cgroup))
			result = check_fits(cgroup_file(cgroup.s, "").s, NULL);
	return result;
}

static int check_room(const struct swaps *swaps)
{
	uint64_t available_kib = 0;
	char text[1024];

	if (swaps->pool_used <= swaps->others_free)
		return check_jobs_fit();
	read_text("/proc/meminfo", text, sizeof(text));
	find_field(text, "MemAvailable", &available_kib);
	if (swaps->pool_used > available_kib * KIB + swaps->others_free)
		return fail(
			"the pool holds %s, and only %s is free to bring it back to; end some processes, and run 'sudo tieremu down'",
			size_text(swaps->pool_used).s, size_text(available_kib * KIB).s);
	return cgroup_for_each_folder("", check_fits, NULL);
}

/* Pages whose cgroup is gone are charged to the caller's, and only the root has no limit. */
static int swap_off_all(uint32_t devices)
{
	struct path own;
	bool moved = !cgroup_of_pid(getpid(), &own) && !cgroup_enter("", getpid());
	int error = 0;

	for (int i = 0; devices && !error; i++, devices >>= 1)
		if (devices & 1 && swapoff(device(i).s))
			error = errno;
	if (moved)
		cgroup_enter(own.s, getpid());
	if (error)
		return fail(
			"cannot bring the pool's pages back: %s; free some memory, and run 'sudo tieremu down'",
			strerror(error));
	return 0;
}

static int remove_devices(void)
{
	uint64_t deadline = now_ns() + UDEV_TIMEOUT_NS;

	while (write_text(SIZE_FILE, "0")) {
		if (errno != EBUSY || now_ns() > deadline)
			return fail("cannot remove " DEVICE
				    "*: %m; end what has one open, and run 'sudo tieremu down'");
		sleep_ns(100 * NS_PER_MS);
	}
	return 0;
}

static int remove_pool(uint32_t devices)
{
	if (devices && swap_off_all(devices))
		return -1;
	if (journal_unset(SWAPPINESS) || journal_unset(PAGE_CLUSTER))
		return -1;
	return pool_exists() ? remove_devices() : 0;
}

int pool_stop(void)
{
	struct swaps swaps = read_swaps();

	return swaps.devices && check_room(&swaps) ? -1 : remove_pool(swaps.devices);
}

int pool_stop_if_room(void)
{
	struct swaps swaps = read_swaps();

	return swaps.devices && check_room(&swaps) ? 0 : remove_pool(swaps.devices);
}
