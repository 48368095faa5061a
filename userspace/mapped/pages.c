// SPDX-License-Identifier: MIT
/*
 * The file is gone through in windows. A page is the job's alone if the kernel counts no more
 * mappings of it than the job's page tables hold.
 */
#include "mapped/pages.h"

#include <fcntl.h>
#include <numaif.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"

struct window {
	const struct mapped_file *file;
	/* Its first page in the file. */
	uint64_t first;
	/* Of a page that is mapped more than once: how often in the job, and by which last. */
	struct {
		uint64_t frame;
		uint64_t count;
		const struct mapping *holder;
	} pages[BATCH_PAGES];
	struct page_batch batch;
	bool (*visit)(struct page_batch *batch, void *context);
	void *context;
	bool goes_on;
	int counts_fd;
};

static uint64_t address_of(const struct window *window, const struct mapping *mapping, int page)
{
	return mapping->start + (window->first + page) * window->file->page_bytes - mapping->offset;
}

static void hand_over(struct window *window)
{
	struct page_batch *batch = &window->batch;

	batch->offset = window->first * window->file->page_bytes;
	if (window->goes_on &&
	    (!batch->count ||
	     !move_pages(batch->pid, batch->count, batch->addresses, NULL, batch->nodes, 0)))
		window->goes_on = window->visit(batch, window->context);
	batch->count = 0;
}

static void add_page(struct window *window, const struct mapping *mapping, int page, bool shared)
{
	struct page_batch *batch = &window->batch;

	if (batch->count == BATCH_PAGES || (batch->count && batch->pid != mapping->pid))
		hand_over(window);
	batch->pid = mapping->pid;
	batch->shared[batch->count] = shared;
	batch->frames[batch->count] = window->pages[page].frame;
	batch->addresses[batch->count++] = (void *)address_of(window, mapping, page);
}

static void read_entries(const struct window *window, const struct mapping *mapping, int from,
			 int to, uint64_t *entries)
{
	int pagemap = open(path("/proc/%d/pagemap", mapping->pid).s, O_RDONLY | O_CLOEXEC);
	/* It has an entry for each small page. */
	int step = is_hugetlb(window->file) ? 1 : to - from;

	for (int page = from; page < to; page += step)
		if (pread(pagemap, entries + page, step * sizeof(*entries),
			  address_of(window, mapping, page) / SMALL_PAGE_BYTES *
				  sizeof(*entries)) <= 0)
			break;
	close(pagemap);
}

static void read_mapping(struct window *window, const struct mapping *mapping)
{
	uint64_t page_bytes = window->file->page_bytes;
	uint64_t from = MAX(mapping->offset / page_bytes, window->first);
	uint64_t to = MIN((mapping->offset + mapping->end - mapping->start) / page_bytes,
			  window->first + BATCH_PAGES);

	if (from >= to)
		return;

	/* A private copy of a small page is anonymous memory, which the module counts. */
	uint64_t wanted = PRESENT | (is_hugetlb(window->file) ? 0 : OF_FILE);
	uint64_t entries[BATCH_PAGES] = { 0 };

	read_entries(window, mapping, from - window->first, to - window->first, entries);
	for (int page = 0; page < BATCH_PAGES; page++) {
		if ((entries[page] & wanted) != wanted)
			continue;
		window->pages[page].frame = entries[page] & FRAME;
		/* Processes may share a table of huge pages, which maps each of them once. */
		if (entries[page] & EXCLUSIVE &&
		    !(is_hugetlb(window->file) && mapping->is_shared)) {
			add_page(window, mapping, page, false);
			continue;
		}
		window->pages[page].count++;
		window->pages[page].holder = mapping;
	}
}

static void add_multiply_mapped(struct window *window)
{
	for (int page = 0; page < BATCH_PAGES; page++) {
		uint64_t count;

		if (window->pages[page].count &&
		    pread(window->counts_fd, &count, sizeof(count),
			  window->pages[page].frame * sizeof(count)) == sizeof(count))
			add_page(window, window->pages[page].holder, page,
				 count > window->pages[page].count);
		window->pages[page].count = 0;
	}
}

/* The next page from @page on that some mapping covers, or the end of them all. */
static uint64_t next_mapped(const struct mapped_file *file, uint64_t page)
{
	uint64_t next = UINT64_MAX;

	for (const struct mapping *at = file->mappings; at < file->mappings + file->nr_mappings;
	     at++)
		if ((at->offset + at->end - at->start) / file->page_bytes > page)
			next = MIN(next, MAX(page, at->offset / file->page_bytes));
	return next;
}

void mapped_for_each_batch(const struct mapped_file *file,
			   bool (*visit)(struct page_batch *batch, void *context), void *context)
{
	struct window window = { .file = file,
				 .batch.file = file,
				 .visit = visit,
				 .context = context,
				 .goes_on = true,
				 .counts_fd = open("/proc/kpagecount", O_RDONLY | O_CLOEXEC) };

	for (window.first = next_mapped(file, 0);
	     window.goes_on && window.first < howmany(file->bytes, file->page_bytes);
	     window.first = next_mapped(file, window.first + BATCH_PAGES)) {
		for (size_t i = 0; i < file->nr_mappings; i++)
			read_mapping(&window, &file->mappings[i]);
		add_multiply_mapped(&window);
		hand_over(&window);
	}
	close(window.counts_fd);
}
