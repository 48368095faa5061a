// SPDX-License-Identifier: GPL-2.0
/*
 * The local cap. A kprobe at the page allocator's entry changes the preferred node of a job's
 * movable allocations: to the remote tier once the job's local pages have reached its cap.
 *
 * A request for a small page that would have succeeded still does, also where room.c fences it in.
 */
#include <linux/cpuset.h>
#include <linux/kprobes.h>
#include <linux/mman.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "placement/placement.h"

/* Longer than it takes to clear a huge page on a crowded CPU. */
#define CLAIM_JIFFIES (HZ / 2)

/* What sets a transparent huge page apart. The second has the allocator refuse in silence. */
#define THP_FLAGS (__GFP_NOMEMALLOC | __GFP_NOWARN)
#define NO_SUCH_ORDER (PUD_SHIFT - PAGE_SHIFT)

/* What one CPU may allocate for a job before it looks at the job's usage again. */
struct budget {
	long pages;
	bool local;
	/* The settings that it was granted under. */
	unsigned int generation;
	/* The last choice of node, and the preferred node that it was made for. */
	int asked;
	int node;
	int last_remote;
	/* Its place in the pattern of an interleaved job. */
	unsigned int turn;
};

/* A large page that was granted, and may not be on an LRU list yet. */
struct claim {
	pid_t pid;
	unsigned int pages;
	unsigned long expires;
};

struct cap {
	unsigned long pages;
	raw_spinlock_t claim_lock;
	struct claim *claims;
	unsigned int nr_claims;
};

extern struct mechanism_ops steer_ops;

static struct cap *cap_of(const struct job *job)
{
	return job_state(job, &steer_ops);
}

static struct kprobe probe;
static unsigned int users;

/* While the module loads: the task whose faults go to proof_node. */
static struct task_struct *prover;
static int proof_node;

static bool may_use(const struct page_request *request, int node)
{
	return node_isset(node, cpuset_current_mems_allowed) &&
	       (!request->mask || node_isset(node, *request->mask));
}

/* The first node of @tier, from @first on, that has free pages; else the first that may be used. */
static int choose_node(const struct page_request *request, const nodemask_t *tier, int first)
{
	int node = first, fallback = NUMA_NO_NODE;

	do {
		if (may_use(request, node)) {
			if (!node_is_low(node))
				return node;
			if (fallback == NUMA_NO_NODE)
				fallback = node;
		}
		node = next_node_in(node, *tier);
	} while (node != first);
	return fallback;
}

/*
 * A huge page joins the LRU only once it is cleared, so its grant is remembered until the task
 * allocates again. Returns the pages of other tasks' claims, and the entry for a new one.
 */
static long pending_claims(struct cap *cap, struct claim **vacant)
{
	long pages = 0;
	unsigned int i;

	*vacant = NULL;
	for (i = 0; i < cap->nr_claims; i++) {
		struct claim *claim = &cap->claims[i];

		if (claim->pid == current->pid || time_after(jiffies, claim->expires))
			claim->pages = 0;
		if (!claim->pages)
			*vacant = claim;
		pages += claim->pages;
	}
	return pages;
}

static long grant_local(struct job *job, long need)
{
	struct cap *cap = cap_of(job);
	/* The cap of a paged job is its memory.max. */
	long room = (job->paged ? LONG_MAX : READ_ONCE(cap->pages)) - usage_capped_pages(job);
	unsigned int cpus = num_online_cpus();
	struct claim *vacant;
	unsigned long flags;
	long grant;

	/* Far from the cap, claims change nothing, and the CPUs need not meet at the lock. */
	if (room < need || room > 2L * cap->nr_claims * PTRS_PER_PTE)
		return model_grant(room, need, cpus);

	raw_spin_lock_irqsave(&cap->claim_lock, flags);
	grant = model_grant(room - pending_claims(cap, &vacant), need, cpus);
	if (grant && need >= MAX_GRANT_PAGES && vacant)
		*vacant = (struct claim){ current->pid, need, jiffies + CLAIM_JIFFIES };
	raw_spin_unlock_irqrestore(&cap->claim_lock, flags);
	return grant;
}

static void refill(struct job *job, struct budget *budget, long need)
{
	long grant;

	budget->generation = READ_ONCE(job->generation);
	grant = grant_local(job, need);
	usage_note_grant(job, grant);
	budget->local = grant > 0;
	budget->pages = grant ?: max_t(long, need, MAX_GRANT_PAGES);
	budget->asked = NUMA_NO_NODE;
}

static int next_remote(struct budget *budget, const struct page_request *request)
{
	budget->last_remote = next_node_in(budget->last_remote, tiers.remote);
	return choose_node(request, &tiers.remote, budget->last_remote);
}

/* Sends the remote turns of an interleaved job there. The local ones are still under the cap. */
static bool interleave(struct job *job, struct budget *budget, struct page_request *request)
{
	unsigned int remote = READ_ONCE(job->settings.interleave_remote);
	unsigned int local = READ_ONCE(job->settings.interleave_local);
	int node;

	if (!remote || budget->turn++ % (local + remote) < local)
		return false;
	node = next_remote(budget, request);
	if (node == NUMA_NO_NODE)
		return false;
	request->node = node;
	/* Counting notes the peak, and these pages bring on no refill. */
	if (request->order || budget->turn % MAX_GRANT_PAGES == 0)
		usage_capped_pages(job);
	job_count(job, steered_pages, 1L << request->order);
	return true;
}

/*
 * The flags of a write to a file, of read-ahead, and of a file system's own blocks. Anonymous and
 * shared memory have none of them, except that a huge page also has __GFP_NORETRY.
 */
static bool is_page_cache(gfp_t gfp)
{
	return gfp & __GFP_WRITE || (gfp & (__GFP_NORETRY | __GFP_NOMEMALLOC)) == __GFP_NORETRY ||
	       !(gfp & __GFP_HIGHMEM);
}

/* Page cache outlives the job, and serves others. It stays local, unless the cap is to count it. */
static bool keep_local(struct page_request *request)
{
	int node = choose_node(request, &tiers.local, request->node);

	if (node != NUMA_NO_NODE)
		request->node = node;
	return node != NUMA_NO_NODE;
}

/* Returns whether it chose the request's node. */
static bool steer(struct job *job, struct page_request *request)
{
	struct budget *budget = job_cpu_state(job, &steer_ops, smp_processor_id());
	long need = 1L << request->order;

	if (is_page_cache(request->gfp) && !READ_ONCE(job->settings.count_page_cache))
		return keep_local(request);
	if (interleave(job, budget, request))
		return true;
	if (budget->pages < need || budget->generation != READ_ONCE(job->generation))
		refill(job, budget, need);
	budget->pages -= need;

	if (budget->asked != request->node || budget->node == NUMA_NO_NODE ||
	    !may_use(request, budget->node)) {
		budget->asked = request->node;
		budget->node = budget->local ? choose_node(request, &tiers.local, request->node)
					     : next_remote(budget, request);
	}
	if (budget->node == NUMA_NO_NODE) {
		if (!budget->local)
			job_count(job, bypass_pages, need);
		return false;
	}

	request->node = budget->node;
	if (!budget->local)
		job_count(job, steered_pages, need);
	return true;
}

static bool steerable(const struct page_request *request)
{
	if (!(request->gfp & __GFP_MOVABLE) || request->order > PMD_SHIFT - PAGE_SHIFT ||
	    !in_task() || current->flags & PF_MEMALLOC)
		return false;
	/* Migration names its node and must get it. A THP fault only tries the near one first. */
	if (request->gfp & __GFP_THISNODE)
		return request->order == PMD_SHIFT - PAGE_SHIFT && request->gfp & __GFP_NORETRY;
	return true;
}

/* A request that prefers another tier is the program's own choice, unless numa=fake made it. */
static bool wants_local(struct page_request *request)
{
	if ((unsigned int)request->node >= MAX_NUMNODES)
		return false;
	if (request->node == numa_node_id() && !current->mempolicy &&
	    cpumask_test_cpu(smp_processor_id(), &tiers.shared))
		request->node = first_node(tiers.local);
	return node_isset(request->node, tiers.local);
}

/* The pagetable sensor cannot see into a transparent huge page, and a fault does without one. */
static bool denies_huge_page(const struct job *job, const struct page_request *request)
{
	return request->order && (request->gfp & THP_FLAGS) == THP_FLAGS &&
	       READ_ONCE(job->needs_small_pages) && !READ_ONCE(job->settings.keep_huge_pages);
}

static bool denies_promotion(unsigned int order)
{
	struct job *job;
	bool denied;

	rcu_read_lock();
	job = job_of(current);
	denied = job && job_is_tiered(job) && !tiering_admits(job, order);
	rcu_read_unlock();
	return denied;
}

static void pass_on(const struct page_request *request, struct pt_regs *regs)
{
	regs->di = (__force unsigned long)request->gfp;
	regs->dx = request->node;
	regs->cx = (unsigned long)request->mask;
}

/* Runs with preemption off, as every kprobe handler does. */
static int allocator_entered(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct page_request request = {
		.gfp = (__force gfp_t)regs->di,
		.order = regs->si,
		.node = regs->dx,
		.mask = (const nodemask_t *)regs->cx,
	};
	struct job *job;

	if (!steerable(&request)) {
		if (tiering_is_promotion(&request) && denies_promotion(request.order))
			regs->si = NO_SUCH_ORDER;
		return 0;
	}
	if (unlikely(current == READ_ONCE(prover))) {
		request.node = proof_node;
		room_fence(&request);
		pass_on(&request, regs);
		return 0;
	}

	rcu_read_lock();
	job = job_of(current);
	if (job && denies_huge_page(job, &request)) {
		regs->si = NO_SUCH_ORDER;
	} else if (job && wants_local(&request)) {
		/* A paged job's cpuset has it reclaim by itself, and tiering needs kswapd. */
		if (steer(job, &request) && !job->paged && !job_is_tiered(job))
			room_fence(&request);
		pass_on(&request, regs);
	}
	rcu_read_unlock();
	return 0;
}

/* Whether a real fault of the calling task lands on the node that the probe names. */
static bool __init fault_lands_on(int node)
{
	unsigned long address =
		vm_mmap(NULL, 0, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, 0);
	bool landed = false;
	struct page *page;
	int error;

	if (IS_ERR_VALUE(address))
		return false;
	proof_node = node;
	WRITE_ONCE(prover, current);
	error = put_user(1, (char __user *)address);
	WRITE_ONCE(prover, NULL);
	if (!error && get_user_pages_fast(address, 1, 0, &page) == 1) {
		landed = page_to_nid(page) == node;
		put_page(page);
	}
	vm_munmap(address, PAGE_SIZE);
	return landed;
}

static int __init steer_init(void)
{
	static const char *const entries[] = { ALLOCATOR_ENTRIES };
	int i;

	for (i = 0; i < ARRAY_SIZE(entries); i++) {
		probe = (struct kprobe){ .symbol_name = entries[i],
					 .pre_handler = allocator_entered };
		if (register_kprobe(&probe))
			continue;
		/* One of the two could be where the fault would have gone anyway. */
		if (fault_lands_on(first_node(tiers.remote)) &&
		    fault_lands_on(first_node(tiers.local)) && !disable_kprobe(&probe))
			return 0;
		unregister_kprobe(&probe);
	}
	pr_err("a page fault could not be steered; enable kprobes, and load the module with no numactl or cpuset that hides a tier\n");
	return -EOPNOTSUPP;
}

static void steer_exit(void)
{
	unregister_kprobe(&probe);
}

static int create(struct job *job)
{
	struct cap *cap = cap_of(job);

	raw_spin_lock_init(&cap->claim_lock);
	cap->pages = LONG_MAX;
	cap->nr_claims = max(2 * num_online_cpus(), 16U);
	cap->claims = kcalloc(cap->nr_claims, sizeof(*cap->claims), GFP_KERNEL);
	return cap->claims ? 0 : -ENOMEM;
}

static void free_claims(struct job *job)
{
	kfree(cap_of(job)->claims);
}

static int check_cap(struct job *job, struct job_settings *next)
{
	u64 most = (u64)tier_pages(&tiers.local) << PAGE_SHIFT;

	if (next->local_percent != NO_LIMIT) {
		if (job->cgroup && !next->footprint_bytes)
			return refuse(
				EINVAL,
				"local_percent is a share of footprint_bytes; set that too\n");
		next->local_bytes = next->footprint_bytes * next->local_percent / 100;
	}
	if (next->local_bytes != NO_LIMIT && next->local_bytes > most)
		return refuse(ERANGE, "a cap of %llu bytes is above the local tier's %llu\n",
			      next->local_bytes, most);
	return 0;
}

static void set_cap(struct job *job)
{
	u64 bytes = job->settings.local_bytes,
	    cap = bytes - min(bytes, job->settings.reserve_bytes);

	WRITE_ONCE(cap_of(job)->pages, bytes == NO_LIMIT ? LONG_MAX : cap >> PAGE_SHIFT);
}

static int start_steering(struct job *job)
{
	nodemask_t nodes;
	/* A cap that is refused must not be in force even for a moment. */
	int error = check_cap(job, &job->settings) ?: job_read_nodes(job, &nodes);

	if (error)
		return error;
	if (!job->paged && !nodes_intersects(nodes, tiers.remote))
		return refuse(EINVAL, "%s may not use node %*pbl; add it to cpuset.mems\n",
			      job->path, nodemask_pr_args(&tiers.remote));
	error = users ? 0 : enable_kprobe(&probe);
	users += !error;
	return error;
}

static void stop_steering(struct job *job)
{
	if (!--users)
		disable_kprobe(&probe);
}

MECHANISM(steer) = {
	.init = steer_init,
	.exit = steer_exit,
	.job_bytes = sizeof(struct cap),
	.cpu_bytes = sizeof(struct budget),
	.create = create,
	.free = free_claims,
	.start = start_steering,
	.stop = stop_steering,
	.prepare = check_cap,
	.apply = set_cap,
};
