/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Locking and lifetimes
 *
 * Contexts. The hooks are the allocator's and NUMA balancing's kprobes (a task, preemption off),
 * the probes of sched_switch (under the run queue's lock) and of cgroup_attach_task, the tick (a
 * hard interrupt), the notifier of a return to user mode (a task, interrupts off), and the tasklet
 * that pays. None sleeps, allocates or takes a mutex. The probe of sched_switch must also wake
 * nothing, so it queues no work. It may fire a tracepoint, whose consumers defer their wake-ups as
 * those of sched_switch do.
 *
 * Order. configfs's own locks come before all of these.
 *
 *   job_mutex -> the CPU hotplug lock, and the locks of kprobes, tracepoints and cgroups
 *   pool_mutex -> a disk's open_mutex, and the locks of kprobes and of the OOM notifiers
 *   a swap device's lock -> the lock of a block of the pool, or spare_lock
 *   waste_mutex -> balloon_lock, or a zone's lock
 *
 * A job's claim_lock, the link's lock and a heat's add_lock are raw, are taken with interrupts off,
 * and nest nothing. A heat's read_mutex nests nothing either. No work item or hotplug callback
 * takes job_mutex. Reclaim can run under job_mutex, pool_mutex and waste_mutex, so
 * neither a request to the pool nor an OOM notifier takes one.
 *
 * The module is pinned by each job's folder, and by each open configfs file, heat file or disk. So
 * at unload only the kprobe of NUMA balancing is armed, and it remains to wait for the last probes,
 * timers and tasklets. The tiers' nodes are fixed from load to unload; their latencies and cache
 * size are read with READ_ONCE().
 *
 * job_mutex guards the list of running jobs, every job's settings, the PMU's events and formula,
 * and the arming of the hooks. The hooks and the pool's requests find jobs under RCU, and read
 * settings with READ_ONCE(). A request lets go of its job before it waits.
 *
 * A job is freed with the last reference to its configfs item: its folder's, or a heat file's.
 * Removing the folder stops it. job_stop() has every CPU drop its pointers to it, takes it off the
 * list, waits for a grace period, and only then cancels its work, which the kprobe queues. After
 * that only a heat file can reach it, to drain its queue.
 *
 * A running job holds its cgroup and that cgroup's memory controller. Either may be removed under
 * it: their structures stay, and the job shows as not running. Descendants are walked under RCU.
 *
 * A job's budgets, counters and what its ended threads left are per CPU, and only that CPU writes
 * them. Its peaks and estimate are atomics, its remote share is a hint that any count may write,
 * and its claims are under claim_lock. What it maps is written under job_mutex, and counts read
 * that with READ_ONCE().
 *
 * The injector's per-CPU state is touched only by its own CPU, with interrupts off; the tasklet
 * alone uses it with them on. It points to a timed job outside RCU, until inject_resync(). The
 * timer and the tasklet of a CPU that went offline may run on another, and then do nothing. A
 * CPU's list of return notifiers has no lock, so no interrupt changes it.
 *
 * Accounts, samplers and panels are slots: whoever holds a slot's busy flag owns it, and nobody
 * waits for one. Their tables are made under job_mutex, and freed with the job. They hold numbers
 * and user addresses, and never a pointer to a task, an address space or a page table.
 *
 * A CPU's counters and their users change under job_mutex with the hotplug lock read, or in that
 * CPU's hotplug callbacks. It reads them with interrupts off, which their release waits for.
 *
 * The link's lock guards its clock and its curve. A tick, a context switch or a request only tries
 * for it, and goes on with the last values if another CPU is bringing them up to date.
 *
 * pool_mutex orders growing and removing the pool, and the arming of its kprobes. Those run in
 * reclaim, one of them under a swap device's lock; they take no lock, and find jobs under RCU. A
 * disk is removed only while nobody has it open. A block's bit lock guards its page, spare_lock the
 * pages in no block, and neither nests anything. A write may wait, with neither held and for a
 * bounded time, for a worker that has a rescuer and reclaims with no I/O.
 *
 * A job's heat is made once, under job_mutex, and freed with the job. One file at a time profiles a
 * job, and the next takes over only after a grace period. Ticks add to the queue under add_lock,
 * and reads take from it under read_mutex.
 *
 * waste_mutex orders changes to the balloon. balloon_lock guards its lists, since the OOM notifier
 * runs without the mutex.
 */
#ifndef TIEREMU_H
#define TIEREMU_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cgroup.h>
#include <linux/configfs.h>
#include <linux/memcontrol.h>
#include <linux/nodemask.h>
#include <linux/workqueue.h>

#include "core/compat.h"
#include "formula.h"
#include "link/link_model.h"
#include "core/model.h"
#include "delay/slots.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
#define NO_LIMIT U64_MAX
#define MAX_JOBS 256
#define LINE_BYTES 64

/* Logs why a write was refused, since configfs hands back only the number. */
#define refuse(error, ...)                          \
	({                                          \
		pr_notice_ratelimited(__VA_ARGS__); \
		-(error);                           \
	})

/*
 * Pages of one node, with no I/O and no OOM kill: from what is free, or from clean page cache too.
 */
#define GFP_TAKE                                                                          \
	((GFP_HIGHUSER & ~(__GFP_RECLAIM | __GFP_IO | __GFP_HARDWALL)) | __GFP_THISNODE | \
	 __GFP_NOWARN | __GFP_NOMEMALLOC)
#define GFP_EVICT (GFP_TAKE | __GFP_DIRECT_RECLAIM | __GFP_RETRY_MAYFAIL)
/* A large table, which is not worth an OOM kill. */
#define GFP_TABLE (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
/* A job's, to be made with its cgroup as the active one, whose limits then hold for it. */
#define GFP_JOB_TABLE (GFP_TABLE | __GFP_ACCOUNT)

/* tier.c */

struct tiers {
	nodemask_t local;
	nodemask_t remote;
	unsigned int nr_local;
	/* Taken offline by this module. */
	cpumask_t offline;
	/* CPUs that numa=fake gives to a remote node as well as to a local one. */
	cpumask_t shared;
	u64 native_latency_ns;
	u64 local_latency_ns;
	u64 cache_bytes;
};

extern struct tiers tiers;

int tier_init(void);
void tier_exit(void);
unsigned long tier_pages(const nodemask_t *nodes);
unsigned long node_usable_pages(int node);
bool node_is_low(int node);

/* job.c */

enum job_counter {
	COUNT_STEERED_PAGES,
	COUNT_BYPASS_PAGES,
	COUNT_RUN_NS,
	COUNT_UNSENSED_NS,
	COUNT_FALLBACK_NS,
	COUNT_UNLIKE_NS,
	COUNT_ACCESSES,
	COUNT_WAITS,
	COUNT_SENSED_WAITS,
	COUNT_CACHED_ACCESSES,
	COUNT_OVERLAPPED_ACCESSES,
	COUNT_SATURATED_ACCESSES,
	COUNT_MARGINAL_WAITS,
	COUNT_CROWDED_WAITS,
	COUNT_SKEWED_WAITS,
	COUNT_STREAMED_PAGES,
	COUNT_LINK_BYTES,
	COUNT_LINK_WAIT_NS,
	COUNT_QUEUE_NS,
	COUNT_SAMPLES,
	COUNT_HUGE_SAMPLES,
	COUNT_OWED_NS,
	COUNT_DELAY_NS,
	COUNT_OVERHEAD_NS,
	COUNT_UNPAID_NS,
	COUNT_LOCAL_READ_BYTES,
	COUNT_REMOTE_READ_BYTES,
	COUNT_LOST_ROUNDS,
	COUNT_POOL_READS,
	COUNT_POOL_READ_BYTES,
	COUNT_POOL_READ_NS,
	COUNT_POOL_LATE_NS,
	COUNT_POOL_WRITE_BYTES,
	COUNT_POOL_WRITE_NS,
	COUNT_POOL_REFUSALS,
	COUNT_POOL_KILLS,
	NR_JOB_COUNTERS
};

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

struct job_cpu {
	struct budget budget;
	/*
	 * Left by threads that ended here, to the job's next one: debt, and run time to be sensed.
	 */
	u64 left_debt_ns;
	u64 left_run_ns;
	u64 counters[NR_JOB_COUNTERS];
};

struct job_settings {
	u64 local_bytes;
	u64 local_percent;
	u64 footprint_bytes;
	u64 extra_latency_ns;
	u64 count_page_cache;
	u64 ignore_mapped_files;
	u64 keep_huge_pages;
	u64 request_latency_ns;
	u64 reserve_bytes;
	u64 interleave_local;
	u64 interleave_remote;
	u64 charge_local;
	u64 wait_percent;
	u64 blind_waits_per_s;
};

/* A large page that was granted, and may not be on an LRU list yet. */
struct claim {
	pid_t pid;
	unsigned int pages;
	unsigned long expires;
};

/* Pages that are on no list of the job's cgroup, or are not told apart there. Userspace counts
 * them. */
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

struct job {
	struct config_item item;
	struct list_head list;
	struct job_settings settings;
	/* Derived from the settings. */
	unsigned long cap_pages;
	unsigned int generation;
	bool timed;
	/* A heat file is open on it. */
	bool profiled;
	/* Fixed while it runs. */
	bool uses_pmu;
	bool paged;
	/* Where it has taken the counters. */
	cpumask_var_t counted_cpus;
	/* Counts the times that it became timed. */
	unsigned int epoch;

	/* Set while the job runs. */
	char *path;
	struct cgroup *cgroup;
	struct mem_cgroup *memcg;

	struct job_cpu __percpu *cpus;

	atomic_long_t peak_local;
	atomic_long_t peak_remote;
	atomic_long_t peak_total;
	atomic_long_t peak_file_local;
	atomic_long_t peak_file_remote;
	atomic_long_t peak_with_files;
	struct mapped mapped;
	/* Time, weighed by the share of its pages that strayed; and up to when that is summed. */
	u64 stray_ns;
	u64 stray_until_ns;
	/* Of its pages at the last count, in WHOLEs. */
	unsigned int remote_share;
	/*
	 * For a tree of cgroups too large to count in a fault: the last count, plus grants since.
	 */
	atomic_long_t estimate;
	struct work_struct recount;

	raw_spinlock_t claim_lock;
	struct claim *claims;
	unsigned int nr_claims;

	struct slots accounts;
	struct slots samplers;
	struct flush_list __percpu *flush_lists;
	struct heat *heat;
};

#define job_count(job, counter, amount) this_cpu_add((job)->cpus->counters[counter], amount)

/* The self-test charges the local tier's accesses in place of the remote tier's. */
static inline bool job_charges_local(const struct job *job)
{
	return READ_ONCE(job->settings.charge_local);
}

/* What an access that is charged takes by itself. */
static inline u64 job_native_ns(const struct job *job)
{
	return job_charges_local(job) ? READ_ONCE(tiers.local_latency_ns)
				      : READ_ONCE(tiers.native_latency_ns);
}

extern struct mutex job_mutex;
extern struct list_head running_jobs;

struct job *job_create(void);
void job_free(struct job *job);
int job_configure(struct job *job, const struct job_settings *settings);
int job_start(struct job *job, const char *path);
void job_stop(struct job *job);
int job_set_link(u64 bytes_per_s);
struct job *job_on(const char *path);
int job_set_profiled(struct job *job, bool profiled);
struct job *job_of(struct task_struct *task);
u64 job_counter(const struct job *job, enum job_counter counter);

/* usage.c */

void usage_count(struct job *job, struct usage *usage);
unsigned long usage_capped_pages(struct job *job);
void usage_recount(struct work_struct *work);
void usage_set_mapped(struct job *job, const struct mapped *mapped);
u64 usage_stray_ns(struct job *job, const struct usage *usage);

/* cpuset.c */

int cpuset_read_nodes(const char *path, nodemask_t *nodes);
int cpuset_read_cpus(const char *path, struct cpumask *cpus);

/* steer.c */

/* The page allocator's arguments. */
struct page_request {
	gfp_t gfp;
	unsigned int order;
	int node;
	const nodemask_t *mask;
};

int steer_init(void);
void steer_exit(void);
int steer_get(void);
void steer_put(void);

/* room.c */

int room_init(void);
void room_exit(void);
void room_fence(struct page_request *request);

/* balancing.c */

extern u64 balance_jobs;

int balancing_init(void);
void balancing_exit(void);

/* waste.c */

int waste_init(void);
void waste_exit(void);
int waste_set(u64 leave_bytes);
u64 waste_leave_bytes(void);
u64 waste_held_bytes(void);
u64 waste_usable_bytes(void);
u64 waste_oom_bytes(void);

/* What a sensor saw of one thread since it last looked. */
struct reading {
	/* Loads from the remote tier, and how many of them it waited for, one after another. */
	u64 accesses;
	u64 waits;
	/* The fewest waits that leave a core time to fetch its lines. */
	u64 least_waits;
	/*
	 * Cache lines that came over the link, and the largest lump that the sensor sees them in.
	 */
	u64 lines;
	u64 grain_lines;
	/* What sensing will cost the thread after the tick has ended. */
	u64 cost_ns;
	/* The run time until the sensor wants to look again; 0 if it does not mind. */
	u64 next_ns;
	/* Of the memory that is in use, in WHOLEs. */
	u64 remote_share;
};

/* pmu.c */

struct pmu_counts {
	u64 events[NR_PMU_ROLES];
	/* The time that they cover. */
	u64 ns;
	/* A counter was off for some of it. */
	bool broken;
	/* Exposed time that came to no whole wait. */
	u64 spare_ns;
};

int pmu_set_events(char *text);
ssize_t pmu_show_events(char *page);
int pmu_set_formula(char *text);
ssize_t pmu_show_formula(char *page);
bool pmu_has_events(void);
bool pmu_counts_local(void);
int pmu_get(void);
void pmu_put(void);
void pmu_take_cpus(struct cpumask *taken, const struct cpumask *cpus);
void pmu_release_cpus(struct cpumask *taken);
void pmu_collect(struct pmu_counts *counts, u64 now);
bool pmu_sense(struct job *job, struct pmu_counts *counts, u64 run_ns, struct reading *reading);

/* link.c */

struct link_state {
	u64 bytes_per_s;
	/* In percent of it: what is carried, and what the threads would take. */
	u64 load;
	u64 offered_load;
	u64 added_ns;
};

int link_init(void);
void link_exit(void);
bool link_is_on(void);
void link_set_rate(u64 bytes_per_s);
int link_set_curve(char *text);
ssize_t link_show_curve(char *page);
void link_read(struct link_state *state);
void link_enter(u64 backlog, u64 now);
u64 link_leave(u64 now);
u64 link_send(u64 bytes, u64 grain, u64 now);
u64 link_wait_ns(u64 grain, u64 now);
void link_note_stall(u64 ns);
u64 link_delay_ns(u64 bytes, bool write, u64 now, u64 due_ns);

/* pool.c and transfer.c */

/* One request to the pool. */
struct transfer {
	unsigned int bytes;
	bool write;
	/* 0 outside a job. */
	u64 start_ns;
	/* Its end by the job's latency, and what the link adds to that. */
	u64 due_ns;
	u64 link_ns;
};

int pool_set(u64 bytes);
u64 pool_bytes(void);
ssize_t pool_show_stats(char *page);
void pool_exit(void);
void transfer_begin(struct transfer *transfer, unsigned int bytes, bool write);
void transfer_end(const struct transfer *transfer);

/* account.c */

/*
 * A thread that wakes should pay within its work, and not as a longer sleep. So many times may
 * that work end before it is caught, until the thread pays as it wakes.
 */
#define MAX_OVERDUE 8

/* One thread's standing with the injector. */
struct account {
	struct slot slot;
	s64 debt_ns;
	/* Run time that the sensor has not looked at, and how much to gather before it does. */
	u64 run_ns;
	u64 period_ns;
	/* The run time between two payments. */
	u64 gap_ns;
	/* The sensor's last sweep that this thread has seen, and when, by clock_ns. */
	u64 sweep;
	u64 sweep_seen_ns;
	/* How often it has come back to a CPU with a reading or a payment overdue. */
	unsigned int overdue;
	struct pmu_counts counts;
	/* For model_calibrate(). */
	u64 spare_waits;
	/* Its queue at the link while it is off the CPU, and the lump that the queue grows by. */
	u64 backlog;
	u64 grain;
	/* Run time since it last had traffic worth following. */
	u64 quiet_ns;
	/* All its run time; and by that clock, when it saw the last round of heat begin. */
	u64 clock_ns;
	u64 round;
	u64 round_seen_ns;
	u64 observed_ns;
	/* If it is making a round, when the window ends; else 0. */
	u64 window_end_ns;
};

struct account *account_claim(struct job *job, const struct task_struct *task);
void account_add_run(struct account *account, u64 ns);
u64 account_charge(struct job *job, struct account *account, struct reading *reading, u64 now);
void account_settle(struct job *job, struct account *account, u64 owed_ns, enum job_counter kind,
		    u64 paid_ns);
void account_bequeath(struct job *job, struct account *account);
u64 account_total_debt_ns(const struct job *job);

/* inject.c */

int inject_init(void);
void inject_exit(void);
int inject_prepare(struct job *job, struct mem_cgroup *payer);
int inject_get(void);
void inject_put(void);
void inject_resync(void);
void inject_resumed(void);

/* resume.c */

void resume_watch(bool wanted);
void resume_unwatch_all(void);

/* pagetable.c */

int pagetable_prepare(struct job *job);
bool pagetable_sense(struct job *job, struct account *account, unsigned long ip,
		     struct reading *reading);

/* heat.c and heat_file.c */

struct heat_round;

int heat_prepare(struct slots *panels);
u64 heat_tick(struct job *job, struct slots *panels, struct account *account);

int heat_file_init(void);
void heat_file_exit(void);
u64 heat_file_tick(struct job *job, struct account *account);
void heat_file_add(struct job *job, struct heat_round *round);
void heat_free(struct heat *heat);

/* cost.c */

struct costs {
	/* From the interrupted code into a timer's callback, and back. */
	u64 enter_ns;
	u64 leave_ns;
	/* The first access to a page whose accessed bit was cleared. */
	u64 refill_ns;
};

extern struct costs costs;

int cost_measure(void);

/* configfs.c and configfs_job.c */

/* The values that a file takes. */
struct bounds {
	u64 min;
	u64 max;
	/* Also "max", for NO_LIMIT. */
	bool unlimited;
};

int parse_value(const char *name, const char *text, struct bounds bounds, u64 *value);
ssize_t show_value(char *page, u64 value);
extern const struct config_item_type jobs_type;

int tieremu_configfs_init(void);
void tieremu_configfs_exit(void);

#endif
