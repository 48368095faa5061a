// SPDX-License-Identifier: MIT
#include "machine/sharers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "machine/cgroup.h"
#include "machine/process.h"

#define PAGE_BYTES 4096
/* 64 GiB each, of 4 PiB. */
#define BLOCK_FRAMES (1ULL << 24)
#define BLOCKS (1 << 16)
/* In a frame's tally, above its count. */
#define MET 0x8000

struct walk {
	void (*visit)(const struct entry_batch *batch, void *context);
	void *context;
};

static bool is_told_to_stop(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTERM);
}

static void read_batch(int pagemap, uint64_t end, bool only_copies, struct entry_batch *batch)
{
	size_t count = MIN((end - batch->start) / PAGE_BYTES, ENTRY_BATCH_PAGES);
	ssize_t bytes = pread(pagemap, batch->entries, count * sizeof(uint64_t),
			      batch->start / PAGE_BYTES * sizeof(uint64_t));

	batch->count = MAX(bytes, 0) / sizeof(uint64_t);
	for (size_t i = 0; only_copies && i < batch->count; i++)
		if (batch->entries[i] & OF_FILE)
			batch->entries[i] = 0;
}

static int walk_process(pid_t pid, void *context)
{
	FILE *maps OWNED_FILE = fopen(path("/proc/%d/maps", pid).s, "re");
	int pagemap = open(path("/proc/%d/pagemap", pid).s, O_RDONLY | O_CLOEXEC);
	struct entry_batch batch = { .pid = pid };
	const struct walk *walk = context;

	for_each_line(line, path("/proc/%d/numa_maps", pid).s) {
		uint64_t end = 0;

		batch.start = strtoull(line.text, NULL, 16);
		/* A mapping with no pages has no page size. */
		if (maps && mapping_is_footprint(line.text) && !strstr(line.text, " huge ") &&
		    strstr(line.text, " kernelpagesize_kB="))
			end = mapping_end(maps, batch.start);
		for (; batch.start < end && !is_told_to_stop();
		     batch.start += ENTRY_BATCH_PAGES * PAGE_BYTES) {
			read_batch(pagemap, end, strstr(line.text, " anon="), &batch);
			walk->visit(&batch, walk->context);
		}
	}
	close(pagemap);
	return 0;
}

int footprint_for_each_batch(const char *cgroup,
			     void (*visit)(const struct entry_batch *batch, void *context),
			     void *context)
{
	cgroup_for_each_pid(cgroup, walk_process, &(struct walk){ visit, context });
	return is_told_to_stop() ? fail("the count of its pages was stopped") : 0;
}

static bool is_shared(uint64_t entry)
{
	return entry & PRESENT && !(entry & EXCLUSIVE);
}

static uint16_t *tally_of(const struct sharers *sharers, uint64_t entry)
{
	uint16_t **block = &sharers->blocks[(entry & FRAME) / BLOCK_FRAMES % BLOCKS];

	*block = *block ?: allocate(BLOCK_FRAMES, sizeof(**block));
	return &(*block)[(entry & FRAME) % BLOCK_FRAMES];
}

static void tally_batch(const struct entry_batch *batch, void *sharers)
{
	for (size_t i = 0; i < batch->count; i++)
		if (is_shared(batch->entries[i]) && *tally_of(sharers, batch->entries[i]) < MET - 1)
			++*tally_of(sharers, batch->entries[i]);
}

int sharers_open(struct sharers *sharers, const char *cgroup)
{
	sharers->blocks = allocate(BLOCKS, sizeof(*sharers->blocks));
	sharers->counts_fd = open("/proc/kpagecount", O_RDONLY | O_CLOEXEC);
	if (sharers->counts_fd < 0)
		return fail(
			"cannot read /proc/kpagecount: %m; use a kernel with CONFIG_PROC_PAGE_MONITOR");
	return footprint_for_each_batch(cgroup, tally_batch, sharers);
}

void sharers_close(struct sharers *sharers)
{
	if (!sharers->blocks)
		return;
	for (int i = 0; i < BLOCKS; i++)
		free(sharers->blocks[i]);
	free(sharers->blocks);
	close(sharers->counts_fd);
	*sharers = (struct sharers){ 0 };
}

bool sharers_has_outsider(const struct sharers *sharers, uint64_t entry)
{
	uint64_t count;

	return is_shared(entry) && (pread(sharers->counts_fd, &count, sizeof(count),
					  (entry & FRAME) * sizeof(count)) <= 0 ||
				    count > *tally_of(sharers, entry) % MET);
}

bool sharers_meet(struct sharers *sharers, uint64_t entry)
{
	uint16_t *tally = is_shared(entry) ? tally_of(sharers, entry) : &(uint16_t){ 0 };
	bool is_new = !(*tally & MET);

	*tally |= MET;
	return is_new;
}
