// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of paged mode: block devices in remote-tier memory, to be used as swap. A swap device
 * cannot grow, so the pool grows by one more of them.
 *
 * They are synchronous, so a request waits in the task that made it, and that task names the job.
 * Every page is reserved when its device is made. A request allocates nothing and sleeps on no
 * lock, so reclaim can always write to it.
 */
#include <linux/blkdev.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/vmalloc.h>

#include "tieremu.h"

struct extent {
	struct gendisk *disk;
	/* Under the disk's open_mutex. */
	bool closing;
	unsigned long nr_pages;
	struct page **pages;
	/* The others still hold what their last owner left, and read as zeros. */
	unsigned long *written;
};

static DEFINE_MUTEX(pool_mutex);
static struct extent extents[MAX_POOL_DEVICES];
static unsigned int nr_extents;
static unsigned long pool_pages;

/* The logical block is a page, so a request that writes the end of one has written all of it. */
static void copy(struct extent *extent, char *data, u64 position, size_t bytes, bool write)
{
	while (bytes) {
		unsigned long index = position >> PAGE_SHIFT, offset = offset_in_page(position);
		size_t part = min(bytes, PAGE_SIZE - offset);
		bool written = test_bit_acquire(index, extent->written);

		if (write)
			memcpy_to_page(extent->pages[index], offset, data, part);
		else if (written)
			memcpy_from_page(data, extent->pages[index], offset, part);
		else
			memset(data, 0, part);
		if (write && !written && offset + part == PAGE_SIZE) {
			/* Pairs with the acquire above. */
			smp_mb__before_atomic();
			set_bit(index, extent->written);
		}
		data += part;
		position += part;
		bytes -= part;
	}
}

static SUBMIT_BIO_TYPE pool_submit_bio(struct bio *bio)
{
	struct extent *extent = bio->bi_bdev->bd_disk->private_data;
	bool write = bio_op(bio) == REQ_OP_WRITE;
	struct transfer transfer;
	struct bvec_iter iter;
	struct bio_vec bvec;

	if (!write && bio_op(bio) != REQ_OP_READ) {
		bio_io_error(bio);
		return SUBMIT_BIO_DONE;
	}
	transfer_begin(&transfer, bio->bi_iter.bi_size, write);
	bio_for_each_segment(bvec, bio, iter)
	{
		char *data = bvec_kmap_local(&bvec);

		copy(extent, data, iter.bi_sector << SECTOR_SHIFT, bvec.bv_len, write);
		kunmap_local(data);
	}
	transfer_end(&transfer);
	bio_endio(bio);
	return SUBMIT_BIO_DONE;
}

#ifdef HAVE_RW_PAGE
static int pool_rw_page(struct block_device *bdev, sector_t sector, struct page *page,
			RW_PAGE_OP op)
{
	struct extent *extent = bdev->bd_disk->private_data;
	struct transfer transfer;
	char *data;

	/* The caller then sends a bio, which is checked against the device's end. */
	if (PageCompound(page) || sector >> PAGE_SECTORS_SHIFT >= extent->nr_pages)
		return -EOPNOTSUPP;
	transfer_begin(&transfer, PAGE_SIZE, op_is_write(op));
	data = kmap_local_page(page);
	copy(extent, data, sector << SECTOR_SHIFT, PAGE_SIZE, op_is_write(op));
	kunmap_local(data);
	transfer_end(&transfer);
	page_endio(page, op_is_write(op), 0);
	return 0;
}
#endif

static int pool_open(BLOCK_OPEN_PARAMETERS)
{
	struct extent *extent = BLOCK_OPEN_DISK->private_data;

	return extent->closing ? -ENXIO : 0;
}

static const struct block_device_operations pool_operations = {
	.owner = THIS_MODULE,
	.open = pool_open,
	.submit_bio = pool_submit_bio,
#ifdef HAVE_RW_PAGE
	.rw_page = pool_rw_page,
#endif
};

static void release_pages_and_tables(struct extent *extent)
{
	while (extent->nr_pages) {
		__free_page(extent->pages[--extent->nr_pages]);
		cond_resched();
	}
	vfree(extent->pages);
	vfree(extent->written);
	extent->pages = NULL;
	extent->written = NULL;
}

/* From each remote node in turn, for as long as it has any. */
static int take_pages(struct extent *extent, unsigned long count, unsigned int ticket)
{
	nodemask_t nodes = tiers.remote;
	int node = first_node(nodes);

	while (extent->nr_pages < count) {
		struct page *page = alloc_pages_node(node, GFP_EVICT, 0);

		if (page)
			extent->pages[extent->nr_pages++] = page;
		else
			node_clear(node, nodes);
		if (nodes_empty(nodes) || borrow_is_recalled(ticket))
			return refuse(
				ENOMEM,
				"the remote tier has only %lu MiB more for the pool, which cannot use ZONE_MOVABLE; ask for less\n",
				extent->nr_pages >> (20 - PAGE_SHIFT));
		if (fatal_signal_pending(current))
			return -EINTR;
		node = next_node_in(node, nodes);
		cond_resched();
	}
	return 0;
}

static int reserve_pages(struct extent *extent, unsigned long count)
{
	int error;

	extent->pages = __vmalloc(array_size(count, sizeof(*extent->pages)), GFP_TABLE);
	extent->written = __vmalloc(BITS_TO_LONGS(count) * sizeof(long), GFP_TABLE | __GFP_ZERO);
	if (!extent->pages || !extent->written)
		return refuse(ENOMEM, "no memory for the pool's tables; ask for a smaller pool\n");
	error = take_pages(extent, count, borrow_begin());
	borrow_end();
	return error;
}

static int add_extent_disk(struct extent *extent)
{
	struct gendisk *disk = alloc_synchronous_disk();
	int error;

	if (IS_ERR(disk))
		return PTR_ERR(disk);
	disk->fops = &pool_operations;
	disk->flags |= GENHD_FL_NO_PART;
	disk->private_data = extent;
	snprintf(disk->disk_name, DISK_NAME_LEN, KBUILD_MODNAME "%td", extent - extents);
	set_capacity(disk, (sector_t)extent->nr_pages << PAGE_SECTORS_SHIFT);
	extent->closing = false;
	error = add_disk(disk);
	if (error)
		free_synchronous_disk(disk);
	else
		extent->disk = disk;
	return error;
}

static int grow_pool(unsigned long total)
{
	unsigned long most = tier_pages(&tiers.remote);
	struct extent *extent;
	int error;

	if (total < pool_pages)
		return refuse(EBUSY, "a pool cannot shrink; write 0 to pool_bytes first\n");
	if (total - pool_pages < MIN_POOL_BYTES >> PAGE_SHIFT || total > most)
		return refuse(ERANGE,
			      "a pool grows by 1 MiB or more, to the remote tier's %lu MiB\n",
			      most >> (20 - PAGE_SHIFT));
	if (nr_extents == MAX_POOL_DEVICES)
		return refuse(ENOSPC, "the pool has its %d devices; write 0 to pool_bytes first\n",
			      MAX_POOL_DEVICES);
	extent = &extents[nr_extents];
	error = reserve_pages(extent, total - pool_pages) ?: add_extent_disk(extent);
	if (error) {
		release_pages_and_tables(extent);
		return error;
	}
	nr_extents++;
	WRITE_ONCE(pool_pages, total);
	return 0;
}

/* Bars an extent that nobody has open from being opened, or lifts the bar. */
static bool set_closing(struct extent *extent, bool closing)
{
	mutex_lock(&extent->disk->open_mutex);
	extent->closing = closing && !disk_openers(extent->disk);
	mutex_unlock(&extent->disk->open_mutex);
	return extent->closing;
}

/* All of it, or none. */
static int remove_pool(void)
{
	unsigned int closed = 0;

	while (closed < nr_extents && set_closing(&extents[closed], true))
		closed++;
	if (closed < nr_extents) {
		for (unsigned int i = 0; i < closed; i++)
			set_closing(&extents[i], false);
		return refuse(EBUSY, "/dev/%s is in use; run swapoff on it\n",
			      extents[closed].disk->disk_name);
	}
	WRITE_ONCE(pool_pages, 0);
	while (nr_extents) {
		struct extent *extent = &extents[--nr_extents];

		/* This waits for the last request. */
		del_gendisk(extent->disk);
		free_synchronous_disk(extent->disk);
		release_pages_and_tables(extent);
	}
	return 0;
}

/* Adds a device, so that the pool has @bytes in all; or, with 0, removes every one. */
int pool_set(u64 bytes)
{
	int error;

	if (mutex_lock_killable(&pool_mutex))
		return -EINTR;
	error = bytes ? grow_pool(bytes >> PAGE_SHIFT) : remove_pool();
	mutex_unlock(&pool_mutex);
	return error;
}

/* Takes no lock, so that anyone may ask while the pool grows. */
u64 pool_bytes(void)
{
	return (u64)READ_ONCE(pool_pages) << PAGE_SHIFT;
}

/* An open device pins the module, so this cannot be refused. */
void pool_exit(void)
{
	mutex_lock(&pool_mutex);
	remove_pool();
	mutex_unlock(&pool_mutex);
}
