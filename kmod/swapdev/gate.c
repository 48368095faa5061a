// SPDX-License-Identifier: GPL-2.0
/*
 * Who swaps where. Linux has no swap device for one cgroup, so while there is a pool, kprobes give
 * its slots to paged jobs alone, and leave the machine's own swap to everyone else.
 *
 * A probe only ever has a function fail as it does when swap is full, or ask for fewer slots. A
 * page that is refused stays mapped, as one over its memory.swap.max does.
 */
#include <linux/kprobes.h>
#include <linux/rculist.h>
#include <linux/swap.h>
#include <linux/swapops.h>

#include "swapdev/swapdev.h"

/* Whether the probes that choose a device are in place. Without them, reclaim swaps only jobs. */
static bool steers;
static bool was_started;
/* The swap devices that the probes have met, by type. The kernel never frees or renumbers one. */
static struct swap_info_struct *devices[MAX_SWAPFILES];

/*
 * The last search for a slot that began on a CPU. One that is preempted may lose this, and be given
 * the wrong device, which the charge then refuses.
 */
struct search {
	/* Its task, only to be compared, if it is for a job's page. */
	struct task_struct *for_job;
	unsigned int devices_passed;
};

static DEFINE_PER_CPU(struct search, searches);

static long no_slots(void)
{
	return 0;
}

static int no_charge(void)
{
	return -ENOMEM;
}

/* For a probe at a function's entry, whose caller then gets what @stand_in returns. */
static int divert(struct pt_regs *regs, void *stand_in)
{
	instruction_pointer_set(regs, (unsigned long)stand_in);
	return 1;
}

/* Call under rcu_read_lock(). */
static struct job *paged_job_of(struct mem_cgroup *memcg)
{
	struct job *job;

	if (!memcg)
		return NULL;
	list_for_each_entry_rcu(job, &running_jobs, list)
		if (job->paged && cgroup_is_descendant(memcg->css.cgroup, job->cgroup))
			return job;
	return NULL;
}

static bool is_pool(struct swap_info_struct *device)
{
	return pool_has_device(READ_ONCE(device->bdev));
}

/* A device of the pool counts as another until the first slot is sought on it. */
static bool other_swap_has_room(void)
{
	long slots = get_nr_swap_pages();

	if (!READ_ONCE(steers))
		return false;
	for (int type = 0; type < MAX_SWAPFILES; type++) {
		struct swap_info_struct *device = READ_ONCE(devices[type]);

		if (device && READ_ONCE(device->flags) & SWP_WRITEOK && is_pool(device))
			slots -= swap_free_slots(device);
	}
	/* The two counts are not changed at once. */
	return slots > SWAP_BATCH;
}

/* Reclaim asks this before it scans a cgroup's anonymous pages. */
static int count_entered(struct kprobe *probe, struct pt_regs *regs)
{
	struct job *job;
	bool may_swap;

	rcu_read_lock();
	job = paged_job_of((struct mem_cgroup *)regs->di);
	may_swap = job ? parts_admit(job, 1) : other_swap_has_room();
	rcu_read_unlock();
	return may_swap ? 0 : divert(regs, no_slots);
}

static int allocation_entered(struct kprobe *probe, struct pt_regs *regs)
{
	struct job *job;

	rcu_read_lock();
	job = paged_job_of(memcg_of_page((struct page *)regs->di));
	rcu_read_unlock();
	*this_cpu_ptr(&searches) = (struct search){ .for_job = job ? current : NULL };
	return 0;
}

/* Under the device's lock. Where one has no slot, the caller goes on to the next. */
static int search_entered(struct kprobe *probe, struct pt_regs *regs)
{
	struct swap_info_struct *device = (struct swap_info_struct *)regs->di;
	struct search *search = this_cpu_ptr(&searches);

	if (!READ_ONCE(devices[device->type]))
		WRITE_ONCE(devices[device->type], device);
	/* Hibernation asks for another use, and names its device. */
	if ((u8)regs->si != SWAP_HAS_CACHE || !other_swap_has_room())
		return 0;
	/* Two devices of one priority take turns for as long as both fail, so that must end. */
	if (is_pool(device) != (search->for_job == current) &&
	    search->devices_passed++ < MAX_SWAPFILES)
		return divert(regs, no_slots);
	/* The rest of a batch would go to whoever asks next on this CPU. */
	regs->dx = 1;
	return 0;
}

static bool may_have(struct job *job, struct page *page, swp_entry_t slot)
{
	struct swap_info_struct *device = READ_ONCE(devices[swp_type(slot)]);

	/* It got none, which the kernel counts. */
	if (!slot.val)
		return true;
	/* Where no device can be chosen, the pool is all the swap that there is. */
	if (READ_ONCE(steers) ? !device || is_pool(device) != !!job : !job)
		return false;
	return !job || parts_admit(job, compound_nr(page));
}

/* Every slot passes here with its page, before either is used. */
static int charge_entered(struct kprobe *probe, struct pt_regs *regs)
{
	struct page *page = (struct page *)regs->di;
	bool allowed;

	rcu_read_lock();
	allowed = may_have(paged_job_of(memcg_of_page(page)), page, (swp_entry_t){ regs->si });
	rcu_read_unlock();
	return allowed ? 0 : divert(regs, no_charge);
}

/* A probe that has this is never optimized into a jump, which would ignore divert(). */
static void left(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static struct kprobe count_probe, charge_probe, allocation_probe, search_probe;

static int place(struct kprobe *probe, const char *function, kprobe_pre_handler_t entered)
{
	*probe = (struct kprobe){ .symbol_name = function,
				  .pre_handler = entered,
				  .post_handler = left };
	return register_kprobe(probe);
}

/* A kernel with no hibernation has one caller of the search, and may have inlined it. */
static int start_steering(void)
{
	static const char *const entries[] = { SWAP_ALLOCATION_ENTRIES };
	int error = -ENOENT;

	if (!__is_defined(HAVE_SWAP_SLOT_SEARCH))
		return error;
	for (int i = 0; error == -ENOENT && i < ARRAY_SIZE(entries); i++)
		error = place(&allocation_probe, entries[i], allocation_entered);
	if (error)
		return error;
	error = place(&search_probe, "scan_swap_map_slots", search_entered);
	if (error)
		unregister_kprobe(&allocation_probe);
	WRITE_ONCE(steers, !error);
	return error;
}

static void stop_steering(void)
{
	if (!steers)
		return;
	WRITE_ONCE(steers, false);
	unregister_kprobe(&search_probe);
	unregister_kprobe(&allocation_probe);
}

/* The charge has the contract that its probe needs only in kernels that have the slot search. */
static int start_guarding(void)
{
	int error = place(&count_probe, "mem_cgroup_get_nr_swap_pages", count_entered);

	if (error || !__is_defined(HAVE_SWAP_SLOT_SEARCH))
		return error;
	error = place(&charge_probe, "__mem_cgroup_try_charge_swap", charge_entered);
	/* Its name before Linux 5.15. */
	if (error == -ENOENT)
		error = place(&charge_probe, "mem_cgroup_try_charge_swap", charge_entered);
	if (error)
		unregister_kprobe(&count_probe);
	return error;
}

int gate_start(void)
{
	int error = start_steering();

	was_started = true;
	if (error == -ENOENT && get_nr_swap_pages() > 0)
		return refuse(
			EOPNOTSUPP,
			"this kernel cannot keep the pool apart from other swap; turn that off\n");
	if (!error || error == -ENOENT)
		error = start_guarding();
	if (!error)
		return 0;
	stop_steering();
	return refuse(
		EOPNOTSUPP,
		"other processes cannot be kept out of the pool (error %d); it needs kprobes, and swap in cgroups\n",
		error);
}

void gate_stop(void)
{
	if (__is_defined(HAVE_SWAP_SLOT_SEARCH))
		unregister_kprobe(&charge_probe);
	unregister_kprobe(&count_probe);
	stop_steering();
}

/* A task may have been preempted on its way through a stand-in. */
void gate_exit(void)
{
	if (was_started)
		synchronize_rcu_tasks();
}

/* The last word, for a page that got its slot where no probe could refuse it. */
bool gate_lets_in(struct page *page)
{
	bool of_job;

	rcu_read_lock();
	of_job = paged_job_of(memcg_of_page(page));
	rcu_read_unlock();
	return of_job;
}

bool gate_steers(void)
{
	return READ_ONCE(steers);
}
