// SPDX-License-Identifier: GPL-2.0
/*
 * A job's pages in each tier, from the sizes of its LRU lists. Those lag by one batch a CPU, where
 * the cgroup's statistics lag by seconds. Mapped files and hugetlbfs are as userspace last told.
 */
#include "tieremu.h"

/* The most cgroups that a page fault counts. */
#define FAULT_CGROUPS 8
/* Those who may sleep count so many in one RCU section. A job may make any number. */
#define BATCH_CGROUPS 256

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
	usage->local += READ_ONCE(job->mapped.huge_local);
	usage->remote += READ_ONCE(job->mapped.huge_remote);
	usage->file_local = READ_ONCE(job->mapped.file_local);
	usage->file_remote = READ_ONCE(job->mapped.file_remote);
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
	raise_peak(&job->peak_total, usage->local + usage->remote);
	raise_peak(&job->peak_file_local, usage->file_local);
	raise_peak(&job->peak_file_remote, usage->file_remote);
	raise_peak(&job->peak_with_files, all_pages(usage));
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

void usage_count(struct job *job, struct usage *usage)
{
	might_sleep();
	count_tree(job, usage, true);
}

/* For a page fault: bounded work, and errs high if the tree is large or pages are moving. */
unsigned long usage_capped_pages(struct job *job)
{
	struct usage usage;

	if (count_tree(job, &usage, false)) {
		atomic_long_set(&job->estimate, usage.capped + usage.isolated);
		return usage.capped + usage.isolated;
	}
	queue_work(system_highpri_wq, &job->recount);
	return max(atomic_long_read(&job->estimate), 0L);
}

void usage_recount(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, recount);
	long before = atomic_long_read(&job->estimate);
	struct usage usage;

	usage_count(job, &usage);
	/* Keeps what was granted during the count. */
	atomic_long_add(usage.capped + usage.isolated - before, &job->estimate);
}

/* Brings the sum up to now. Call under job_mutex, with a fresh count. */
u64 usage_stray_ns(struct job *job, const struct usage *usage)
{
	u64 now = ktime_get_ns(), all = all_pages(usage);

	if (all)
		job->stray_ns += (now - job->stray_until_ns) / WHOLE *
				 (min_t(u64, job->mapped.stray, all) * WHOLE / all);
	job->stray_until_ns = now;
	return job->stray_ns;
}

/* For a running job, under job_mutex. */
void usage_set_mapped(struct job *job, const struct mapped *mapped)
{
	struct usage usage;

	usage_count(job, &usage);
	usage_stray_ns(job, &usage);
	/* What shrinks comes first, so that no count takes a page that has moved for two. */
	WRITE_ONCE(job->mapped.file_local, min(job->mapped.file_local, mapped->file_local));
	WRITE_ONCE(job->mapped.huge_local, min(job->mapped.huge_local, mapped->huge_local));
	WRITE_ONCE(job->mapped.file_remote, mapped->file_remote);
	WRITE_ONCE(job->mapped.huge_remote, mapped->huge_remote);
	WRITE_ONCE(job->mapped.file_local, mapped->file_local);
	WRITE_ONCE(job->mapped.huge_local, mapped->huge_local);
	job->mapped.stray = mapped->stray;
	usage_recount(&job->recount);
	WRITE_ONCE(job->generation, job->generation + 1);
}
