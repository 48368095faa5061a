// SPDX-License-Identifier: GPL-2.0
/*
 * A job's pages in each tier, from the sizes of its LRU lists. Those lag by one batch a CPU, where
 * the cgroup's statistics lag by seconds. Mapped files, hugetlbfs and inherited pages are as
 * userspace last told.
 */
#include "placement/placement.h"

/* The most cgroups that a page fault counts. */
#define FAULT_CGROUPS 8
/* Those who may sleep count so many in one RCU section. A job may make any number. */
#define BATCH_CGROUPS 256

/* Pages that are on no list of the job's cgroup, or are not told apart there. */
struct mapped {
	unsigned long file_local;
	unsigned long file_remote;
	unsigned long huge_local;
	unsigned long huge_remote;
	/* Those that are past the cap, and have not been moved. */
	unsigned long stray;
};

struct usage {
	/* Anonymous, shared and hugetlbfs pages; and those of mapped files. */
	unsigned long local;
	unsigned long remote;
	unsigned long file_local;
	unsigned long file_remote;
	/* The local pages that the cap applies to. */
	unsigned long capped;
	/* How many more local pages may be the job's, and off its lists for a moment. */
	unsigned long isolated;
};

/* What is kept from one count of a job to the next. */
struct tally {
	struct job *job;
	atomic_long_t peak_total;
	atomic_long_t peak_file_local;
	atomic_long_t peak_file_remote;
	atomic_long_t peak_with_files;
	struct mapped mapped;
	/* Anonymous and shared pages that its processes brought along, charged to other cgroups. */
	unsigned long inherited_local;
	unsigned long inherited_remote;
	/* Time, weighed by the share of its pages that strayed; and up to when that is summed. */
	u64 stray_ns;
	u64 stray_until_ns;
	/* For a tree too large to count in a fault: the last count, plus grants since. */
	atomic_long_t estimate;
	struct work_struct recount;
};

extern struct mechanism_ops usage_ops;

static struct tally *tally_of(const struct job *job)
{
	return job_state(job, &usage_ops);
}

/* With MGLRU on, evictable pages are in its generations and the classic lists are empty. */
static long generation_pages(struct lruvec *lruvec, int zone, bool file)
{
	long pages = 0;
#ifdef CONFIG_LRU_GEN
	int generation;

	for (generation = 0; generation < MAX_NR_GENS; generation++)
		pages += READ_ONCE(lruvec->lrugen.nr_pages[generation][file][zone]);
#endif
	return pages;
}

static unsigned long lru_pages(struct mem_cgroup *memcg, const nodemask_t *nodes, bool file)
{
	long pages = 0;
	int node, zone;

	for_each_node_mask(node, *nodes) {
		struct mem_cgroup_per_node *info = memcg->nodeinfo[node];

		for (zone = 0; zone <= ZONE_MOVABLE; zone++) {
			unsigned long *size = info->lru_zone_size[zone];

			if (!populated_zone(&NODE_DATA(node)->node_zones[zone]))
				continue;
			pages += generation_pages(&info->lruvec, zone, file);
			if (file)
				pages += READ_ONCE(size[LRU_INACTIVE_FILE]) +
					 READ_ONCE(size[LRU_ACTIVE_FILE]);
			else
				pages += READ_ONCE(size[LRU_INACTIVE_ANON]) +
					 READ_ONCE(size[LRU_ACTIVE_ANON]) +
					 READ_ONCE(size[LRU_UNEVICTABLE]);
		}
	}
	return max(pages, 0L);
}

/*
 * Compaction takes up to a pageblock off the lists at once, and a grant made in that gap would pass
 * the cap. The kernel counts such pages only by node. More than compaction explains are left out,
 * or a large migration by another process would send a job with room to the remote tier.
 */
static unsigned long isolated_pages(bool with_cache)
{
	unsigned long pages = 0;
	int node;

	for_each_node_mask(node, tiers.local) {
		atomic_long_t *stat = NODE_DATA(node)->vm_stat;
		long anon = max(atomic_long_read(&stat[NR_ISOLATED_ANON]), 0L);
		long file = with_cache ? max(atomic_long_read(&stat[NR_ISOLATED_FILE]), 0L) : 0;

		pages += min_t(long, anon + file, PTRS_PER_PTE);
	}
	return pages;
}

static void raise_peak(atomic_long_t *peak, long pages)
{
	long old = atomic_long_read(peak);

	while (pages > old && !atomic_long_try_cmpxchg(peak, &old, pages))
		cpu_relax();
}

static void add_mapped(const struct job *job, struct usage *usage)
{
	const struct mapped *mapped = &tally_of(job)->mapped;

	usage->local += READ_ONCE(mapped->huge_local) + READ_ONCE(tally_of(job)->inherited_local);
	usage->remote +=
		READ_ONCE(mapped->huge_remote) + READ_ONCE(tally_of(job)->inherited_remote);
	usage->file_local = READ_ONCE(mapped->file_local);
	usage->file_remote = READ_ONCE(mapped->file_remote);
	/* Where page cache is counted, the files that the job was first to read are in that. */
	if (!READ_ONCE(job->settings.ignore_mapped_files))
		usage->capped = max(usage->capped, usage->file_local);
}

static unsigned long all_pages(const struct usage *usage)
{
	return usage->local + usage->remote + usage->file_local + usage->file_remote;
}

static void note_count(struct job *job, const struct usage *usage)
{
	if (all_pages(usage))
		WRITE_ONCE(job->remote_share,
			   (usage->remote + usage->file_remote) * WHOLE / all_pages(usage));
	raise_peak(&job->peak_local, usage->local);
	raise_peak(&job->peak_remote, usage->remote);
	raise_peak(&tally_of(job)->peak_total, usage->local + usage->remote);
	raise_peak(&tally_of(job)->peak_file_local, usage->file_local);
	raise_peak(&tally_of(job)->peak_file_remote, usage->file_remote);
	raise_peak(&tally_of(job)->peak_with_files, all_pages(usage));
}

/* Unless it may sleep, it gives up at a large tree, and returns false. */
static bool count_tree(struct job *job, struct usage *usage, bool may_sleep)
{
	bool with_cache = READ_ONCE(job->settings.count_page_cache);
	struct cgroup_subsys_state *css;
	unsigned int count = 0;

	/* Read before and after, since pages may leave the lists or return during the count. */
	*usage = (struct usage){ .isolated = isolated_pages(with_cache) };
	rcu_read_lock();
	css_for_each_descendant_pre(css, &job->memcg->css) {
		struct mem_cgroup *memcg = mem_cgroup_from_css(css);

		if (++count > FAULT_CGROUPS && !may_sleep) {
			rcu_read_unlock();
			return false;
		}
		if (count % BATCH_CGROUPS == 0 && css_tryget(css)) {
			rcu_read_unlock();
			cond_resched();
			rcu_read_lock();
			css_put(css);
		}
		usage->local += lru_pages(memcg, &tiers.local, false);
		usage->remote += lru_pages(memcg, &tiers.remote, false);
		if (with_cache)
			usage->capped += lru_pages(memcg, &tiers.local, true);
	}
	rcu_read_unlock();
	usage->isolated = max(usage->isolated, isolated_pages(with_cache));
	add_mapped(job, usage);
	usage->capped += usage->local;
	if (job->paged)
		usage->remote += page_counter_read(&job->memcg->swap);
	note_count(job, usage);
	return true;
}

static void usage_count(struct job *job, struct usage *usage)
{
	might_sleep();
	count_tree(job, usage, true);
}

/* For a page fault: bounded work, and errs high if the tree is large or pages are moving. */
unsigned long usage_capped_pages(struct job *job)
{
	struct usage usage;

	if (count_tree(job, &usage, false)) {
		atomic_long_set(&tally_of(job)->estimate, usage.capped + usage.isolated);
		return usage.capped + usage.isolated;
	}
	queue_work(system_highpri_wq, &tally_of(job)->recount);
	return max(atomic_long_read(&tally_of(job)->estimate), 0L);
}

void usage_note_grant(struct job *job, long pages)
{
	atomic_long_add(pages, &tally_of(job)->estimate);
}

static void usage_recount(struct work_struct *work)
{
	struct job *job = container_of(work, struct tally, recount)->job;
	long before = atomic_long_read(&tally_of(job)->estimate);
	struct usage usage;

	usage_count(job, &usage);
	/* Keeps what was granted during the count. */
	atomic_long_add(usage.capped + usage.isolated - before, &tally_of(job)->estimate);
}

/* Brings the sum up to now. Call under job_mutex, with a fresh count. */
static u64 usage_stray_ns(struct job *job, const struct usage *usage)
{
	u64 now = ktime_get_ns(), all = all_pages(usage);

	if (all)
		tally_of(job)->stray_ns +=
			(now - tally_of(job)->stray_until_ns) / WHOLE *
			(min_t(u64, tally_of(job)->mapped.stray, all) * WHOLE / all);
	tally_of(job)->stray_until_ns = now;
	return tally_of(job)->stray_ns;
}

/* For a running job, under job_mutex. */
static void usage_set_mapped(struct job *job, const struct mapped *mapped)
{
	struct mapped *kept = &tally_of(job)->mapped;
	struct usage usage;

	usage_count(job, &usage);
	usage_stray_ns(job, &usage);
	/* What shrinks comes first, so that no count takes a page that has moved for two. */
	WRITE_ONCE(kept->file_local, min(kept->file_local, mapped->file_local));
	WRITE_ONCE(kept->huge_local, min(kept->huge_local, mapped->huge_local));
	WRITE_ONCE(kept->file_remote, mapped->file_remote);
	WRITE_ONCE(kept->huge_remote, mapped->huge_remote);
	WRITE_ONCE(kept->file_local, mapped->file_local);
	WRITE_ONCE(kept->huge_local, mapped->huge_local);
	kept->stray = mapped->stray;
	usage_recount(&tally_of(job)->recount);
	WRITE_ONCE(job->generation, job->generation + 1);
}

static ssize_t job_mapped_bytes_show(struct config_item *item, char *page)
{
	struct mapped mapped;

	mutex_lock(&job_mutex);
	mapped = tally_of(to_job(item))->mapped;
	mutex_unlock(&job_mutex);
	return sprintf(page, "%lu %lu %lu %lu %lu\n", mapped.file_local << PAGE_SHIFT,
		       mapped.file_remote << PAGE_SHIFT, mapped.huge_local << PAGE_SHIFT,
		       mapped.huge_remote << PAGE_SHIFT, mapped.stray << PAGE_SHIFT);
}

static ssize_t job_mapped_bytes_store(struct config_item *item, const char *text, size_t count)
{
	struct job *job = to_job(item);
	unsigned long bytes[5];
	int error = 0;
	char more;

	/* No number of 17 digits is too large for a count. */
	if (sscanf(text, "%17lu %17lu %17lu %17lu %17lu %c", &bytes[0], &bytes[1], &bytes[2],
		   &bytes[3], &bytes[4], &more) != ARRAY_SIZE(bytes))
		return refuse(EINVAL, "mapped_bytes takes five sizes in bytes\n");
	mutex_lock(&job_mutex);
	if (job->cgroup)
		usage_set_mapped(job, &(struct mapped){ PFN_DOWN(bytes[0]), PFN_DOWN(bytes[1]),
							PFN_DOWN(bytes[2]), PFN_DOWN(bytes[3]),
							PFN_DOWN(bytes[4]) });
	else
		error = refuse(EINVAL, "a job maps nothing before it runs; write its cgroup\n");
	mutex_unlock(&job_mutex);
	return error ?: count;
}
CONFIGFS_ATTR(job_, mapped_bytes);

static ssize_t job_inherited_bytes_show(struct config_item *item, char *page)
{
	const struct tally *tally = tally_of(to_job(item));

	return sprintf(page, "%lu %lu\n", READ_ONCE(tally->inherited_local) << PAGE_SHIFT,
		       READ_ONCE(tally->inherited_remote) << PAGE_SHIFT);
}

static ssize_t job_inherited_bytes_store(struct config_item *item, const char *text, size_t count)
{
	struct job *job = to_job(item);
	struct tally *tally = tally_of(job);
	unsigned long local, remote;
	char gap, more;

	if (sscanf(text, "%17lu%c%17lu %c", &local, &gap, &remote, &more) != 3 || gap != ' ')
		return refuse(EINVAL, "inherited_bytes takes two sizes in bytes\n");
	mutex_lock(&job_mutex);
	/* In this order, no count takes a page that has moved for two. */
	WRITE_ONCE(tally->inherited_local, min(tally->inherited_local, PFN_DOWN(local)));
	WRITE_ONCE(tally->inherited_remote, PFN_DOWN(remote));
	WRITE_ONCE(tally->inherited_local, PFN_DOWN(local));
	if (job->cgroup)
		usage_recount(&tally->recount);
	WRITE_ONCE(job->generation, job->generation + 1);
	mutex_unlock(&job_mutex);
	return count;
}
CONFIGFS_ATTR(job_, inherited_bytes);

/* For a job that began above its cap. The next count raises them again. */
static ssize_t job_reset_peaks_store(struct config_item *item, const char *text, size_t count)
{
	struct job *job = to_job(item);
	struct tally *tally = tally_of(job);

	if (!sysfs_streq(text, "1"))
		return refuse(EINVAL, "reset_peaks takes 1\n");
	mutex_lock(&job_mutex);
	atomic_long_set(&job->peak_local, 0);
	atomic_long_set(&job->peak_remote, 0);
	atomic_long_set(&tally->peak_total, 0);
	atomic_long_set(&tally->peak_file_local, 0);
	atomic_long_set(&tally->peak_file_remote, 0);
	atomic_long_set(&tally->peak_with_files, 0);
	mutex_unlock(&job_mutex);
	return count;
}
CONFIGFS_ATTR_WO(job_, reset_peaks);

static int show_pages(char *page, const char *name, unsigned long pages)
{
	return sprintf(page, "%s %lu\n", name, pages << PAGE_SHIFT);
}

static int show_usage(struct job *job, char *page)
{
	struct tally *tally = tally_of(job);
	struct usage usage = {};
	char *end = page;

	if (job->cgroup)
		usage_count(job, &usage);
	end += show_pages(end, "local_bytes", usage.local);
	end += show_pages(end, "remote_bytes", usage.remote);
	end += show_pages(end, "capped_bytes", usage.capped);
	end += show_pages(end, "peak_local_bytes", atomic_long_read(&job->peak_local));
	end += show_pages(end, "peak_remote_bytes", atomic_long_read(&job->peak_remote));
	end += show_pages(end, "peak_bytes", atomic_long_read(&tally->peak_total));
	end += show_pages(end, "file_local_bytes", usage.file_local);
	end += show_pages(end, "file_remote_bytes", usage.file_remote);
	end += show_pages(end, "peak_file_local_bytes", atomic_long_read(&tally->peak_file_local));
	end += show_pages(end, "peak_file_remote_bytes",
			  atomic_long_read(&tally->peak_file_remote));
	end += show_pages(end, "peak_with_files_bytes", atomic_long_read(&tally->peak_with_files));
	return end - page + sprintf(end, "stray_ns %llu\n", usage_stray_ns(job, &usage));
}

static int start_counting(struct job *job)
{
	tally_of(job)->job = job;
	INIT_WORK(&tally_of(job)->recount, usage_recount);
	usage_recount(&tally_of(job)->recount);
	return 0;
}

static void stop_counting(struct job *job)
{
	cancel_work_sync(&tally_of(job)->recount);
}

MECHANISM(usage) = {
	.job_files = FILES(&job_attr_mapped_bytes, &job_attr_inherited_bytes,
			   &job_attr_reset_peaks),
	.show_job_stats = show_usage,
	.job_bytes = sizeof(struct tally),
	.start = start_counting,
	.stop = stop_counting,
};
