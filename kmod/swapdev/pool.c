// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of paged mode: block devices in remote-tier memory, to be used as swap. A swap device
 * cannot grow, so the pool grows by one more of them.
 *
 * They are synchronous, so a request waits in the task that made it, and that task names the job.
 * A block has memory from its first write until swap frees it. A write that gets none fails, and
 * swap then keeps its page; gate.c refuses a slot before it comes to that.
 */
#include <linux/blkdev.h>
#include <linux/highmem.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/vmalloc.h>
/* It is not self-contained. */
#include <linux/bit_spinlock.h>

#include "swapdev/swapdev.h"

/* A block is the address of its struct page, or 0 if it reads as zeros; and this bit, its lock. */
#define BLOCK_LOCK 0
#define LEAF_BLOCKS (PAGE_SIZE / sizeof(unsigned long))

struct extent {
	struct gendisk *disk;
	/* Only to be compared, by those who hold no lock. */
	struct block_device *bdev;
	/* Under the disk's open_mutex. */
	bool closing;
	unsigned long nr_pages;
	/* Pages of blocks. Each is made by the first write to it, and stays. */
	unsigned long **leaves;
};

static DEFINE_MUTEX(pool_mutex);
static struct extent extents[MAX_POOL_DEVICES];
static unsigned int nr_extents;
static unsigned long pool_pages;

static unsigned long *find_block(struct extent *extent, unsigned long index)
{
	/* Pairs with the cmpxchg() in make_block(). */
	unsigned long *leaf = smp_load_acquire(&extent->leaves[index / LEAF_BLOCKS]);

	return leaf ? leaf + index % LEAF_BLOCKS : NULL;
}

static unsigned long *make_block(struct extent *extent, unsigned long index)
{
	struct page *page = find_block(extent, index) ? NULL : backing_take();

	if (page) {
		clear_highpage(page);
		if (cmpxchg(&extent->leaves[index / LEAF_BLOCKS], NULL, page_address(page)))
			backing_give(page);
	}
	return find_block(extent, index);
}

static struct page *lock_block(unsigned long *block) __acquires(bitlock)
{
	bit_spin_lock(BLOCK_LOCK, block);
	return (struct page *)(*block & ~BIT(BLOCK_LOCK));
}

/* Leaves @page in it. */
static void unlock_block(unsigned long *block, struct page *page) __releases(bitlock)
{
	WRITE_ONCE(*block, (unsigned long)page | (*block & BIT(BLOCK_LOCK)));
	bit_spin_unlock(BLOCK_LOCK, block);
}

static void read_block(unsigned long *block, size_t offset, char *data, size_t bytes)
{
	struct page *page = NULL;

	if (block) {
		page = lock_block(block);
		if (page)
			memcpy_from_page(data, page, offset, bytes);
		unlock_block(block, page);
	}
	if (!page)
		memset(data, 0, bytes);
}

static bool write_block(unsigned long *block, size_t offset, const char *data, size_t bytes)
{
	struct page *page, *fresh = NULL;

	if (!block)
		return false;
	page = lock_block(block);
	if (!page) {
		unlock_block(block, NULL);
		fresh = backing_take();
		if (!fresh)
			return false;
		if (bytes < PAGE_SIZE)
			clear_highpage(fresh);
		page = lock_block(block) ?: fresh;
	}
	memcpy_to_page(page, offset, data, bytes);
	unlock_block(block, page);
	if (fresh && fresh != page)
		backing_give(fresh);
	return true;
}

/* Swap calls this under a spinlock. */
static void pool_free_slot(struct block_device *bdev, unsigned long index)
{
	unsigned long *block = find_block(bdev->bd_disk->private_data, index);
	struct page *page;

	if (!block)
		return;
	page = lock_block(block);
	unlock_block(block, NULL);
	if (page)
		backing_give(page);
}

/* Returns false if a write got no memory. */
static bool copy(struct extent *extent, char *data, u64 position, size_t bytes, bool write)
{
	while (bytes) {
		unsigned long index = position >> PAGE_SHIFT, offset = offset_in_page(position);
		size_t part = min(bytes, PAGE_SIZE - offset);

		if (!write)
			read_block(find_block(extent, index), offset, data, part);
		else if (!write_block(make_block(extent, index), offset, data, part))
			return false;
		data += part;
		position += part;
		bytes -= part;
	}
	return true;
}

/* Swap keeps a page that it could not write. */
static bool swaps_out_others(struct bio *bio)
{
	return bio->bi_opf & REQ_SWAP && !gate_lets_in(bio_page(bio));
}

static SUBMIT_BIO_TYPE pool_submit_bio(struct bio *bio)
{
	struct extent *extent = bio->bi_bdev->bd_disk->private_data;
	bool write = bio_op(bio) == REQ_OP_WRITE;
	struct transfer transfer;
	struct bvec_iter iter;
	struct bio_vec bvec;

	if (write ? swaps_out_others(bio) : bio_op(bio) != REQ_OP_READ) {
		bio_io_error(bio);
		return SUBMIT_BIO_DONE;
	}
	transfer_begin(&transfer, bio->bi_iter.bi_size, write);
	bio_for_each_segment(bvec, bio, iter) {
		char *data = bvec_kmap_local(&bvec);

		if (!copy(extent, data, iter.bi_sector << SECTOR_SHIFT, bvec.bv_len, write))
			bio->bi_status = BLK_STS_NOSPC;
		kunmap_local(data);
		if (bio->bi_status)
			break;
	}
	transfer_end(&transfer);
	bio_endio(bio);
	return SUBMIT_BIO_DONE;
}

#ifdef HAVE_RW_PAGE
/*
 * Some of these kernels do not pin a slot that they read. During a long wait, another thread can
 * fault the page in, change it, and have it evicted to the same slot. So writes are counted, for
 * slots that share a hash, and a read that one has overtaken is made again.
 */
static atomic_t slot_writes[256];

static int pool_rw_page(struct block_device *bdev, sector_t sector, struct page *page,
			RW_PAGE_OP op)
{
	struct extent *extent = bdev->bd_disk->private_data;
	atomic_t *writes = &slot_writes[(sector >> PAGE_SECTORS_SHIFT) % ARRAY_SIZE(slot_writes)];
	int seen = atomic_read_acquire(writes);
	struct transfer transfer;
	bool copied;
	char *data;

	/* The caller then sends a bio, which is checked for each of these. */
	if (PageCompound(page) || sector >> PAGE_SECTORS_SHIFT >= extent->nr_pages ||
	    (op_is_write(op) && !gate_lets_in(page)))
		return -EOPNOTSUPP;
	transfer_begin(&transfer, PAGE_SIZE, op_is_write(op));
	data = kmap_local_page(page);
	copied = copy(extent, data, sector << SECTOR_SHIFT, PAGE_SIZE, op_is_write(op));
	if (op_is_write(op))
		atomic_inc_return(writes);
	transfer_end(&transfer);
	if (!op_is_write(op) && atomic_read_acquire(writes) != seen)
		copy(extent, data, sector << SECTOR_SHIFT, PAGE_SIZE, false);
	kunmap_local(data);
	if (!copied)
		return -ENOSPC;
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
	.swap_slot_free_notify = pool_free_slot,
#ifdef HAVE_RW_PAGE
	.rw_page = pool_rw_page,
#endif
};

bool pool_has_device(const struct block_device *bdev)
{
	for (unsigned int i = 0; bdev && i < MAX_POOL_DEVICES; i++)
		if (READ_ONCE(extents[i].bdev) == bdev)
			return true;
	return false;
}

static void free_blocks(struct extent *extent)
{
	for (unsigned long i = 0; i < DIV_ROUND_UP(extent->nr_pages, LEAF_BLOCKS); i++) {
		unsigned long *leaf = extent->leaves[i];

		for (unsigned int j = 0; leaf && j < LEAF_BLOCKS; j++)
			if (leaf[j])
				__free_page((struct page *)leaf[j]);
		free_page((unsigned long)leaf);
		cond_resched();
	}
	vfree(extent->leaves);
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
	WRITE_ONCE(extent->bdev, disk->part0);
	extent->disk = disk;
	error = add_disk(disk);
	if (error) {
		WRITE_ONCE(extent->bdev, NULL);
		free_synchronous_disk(disk);
	}
	return error;
}

static int add_extent(struct extent *extent, unsigned long pages)
{
	size_t bytes = array_size(DIV_ROUND_UP(pages, LEAF_BLOCKS), sizeof(*extent->leaves));
	int error;

	extent->nr_pages = pages;
	extent->leaves = __vmalloc(bytes, GFP_TABLE | __GFP_ZERO);
	if (!extent->leaves)
		return refuse(ENOMEM, "no memory for the pool's table; ask for a smaller pool\n");
	error = add_extent_disk(extent);
	if (error)
		free_blocks(extent);
	return error;
}

/* What the devices need, from before the first until after the last. */
static int start_services(void)
{
	int error = backing_start();

	if (error)
		return error;
	error = parts_start();
	if (error)
		goto undo_backing;
	error = gate_start();
	if (!error)
		return 0;

	parts_stop();
undo_backing:
	backing_stop();
	return error;
}

static void stop_services(void)
{
	gate_stop();
	parts_stop();
	backing_stop();
}

static int grow_pool(unsigned long total)
{
	unsigned long most = tier_pages(&tiers.remote);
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
	error = nr_extents ? 0 : start_services();
	if (error)
		return error;
	error = add_extent(&extents[nr_extents], total - pool_pages);
	if (error) {
		if (!nr_extents)
			stop_services();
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

	if (!nr_extents)
		return 0;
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
		WRITE_ONCE(extent->bdev, NULL);
		free_synchronous_disk(extent->disk);
		free_blocks(extent);
	}
	stop_services();
	return 0;
}

/* Adds a device, so that the pool has @bytes in all; or, with 0, removes every one. */
static int pool_set(u64 bytes)
{
	int error;

	if (mutex_lock_killable(&pool_mutex))
		return -EINTR;
	error = bytes ? grow_pool(bytes >> PAGE_SHIFT) : remove_pool();
	mutex_unlock(&pool_mutex);
	return error;
}

/* A read takes no lock, so that anyone may ask while the pool grows. */
NUMBER_FILE(pool_bytes, (u64)READ_ONCE(pool_pages) << PAGE_SHIFT, pool_set, .max = MAX_SIZE_BYTES);

/* An open device pins the module, so this cannot be refused. */
static void pool_exit(void)
{
	mutex_lock(&pool_mutex);
	remove_pool();
	mutex_unlock(&pool_mutex);
	gate_exit();
}

MECHANISM(pool) = {
	.exit = pool_exit,
	.files = FILES(&root_attr_pool_bytes),
	.show_stats = parts_show_stats,
};
