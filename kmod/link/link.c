// SPDX-License-Identifier: GPL-2.0
/*
 * The modelled link: one peak rate for all jobs, shared by fair queueing.
 *
 * Each CPU has a queue of the bytes that its thread has fetched and the link has yet to carry. A
 * virtual clock counts the bytes that every waiting queue has been served, so a queue is just the
 * reading of that clock at which it will be empty, and only its own CPU writes it. A thread whose
 * queue is longer than a small allowance waits. Off the CPU, its queue stands still.
 *
 * The pool of paged mode is one more queue. Its requests need finer times than that clock has, so
 * they take turns in a lane that runs at the pool's share. Writes have the other direction to
 * themselves. Pages that a policy moves count as the pool's, in lanes of their own, so that no
 * fault waits behind a whole batch.
 *
 * Only reads queue. Writes lower the rate at which those are served, by the mix of the last window.
 */
#include <linux/slab.h>

#include "link/link.h"
#include "link/link_model.h"
#include "mix_model.h"

#define UPDATE_NS (MODEL_MS / 2)
/* The longest queue, beyond its allowance. */
#define MAX_QUEUE_NS (1000 * MODEL_MS)

struct flow {
	u64 empty_at;
	/* Running totals. */
	u64 bytes;
	u64 written;
	u64 stall_ns;
	/* Under the lock: the totals at the last update, and their sums over the window. */
	u64 seen_bytes ____cacheline_aligned;
	u64 seen_written;
	u64 seen_stall_ns;
	u64 window_bytes;
	u64 window_written;
	u64 window_stall_ns;
};

static DEFINE_PER_CPU_ALIGNED(struct flow, flows);

static struct {
	/* When the lanes for reads and for writes are free. */
	atomic64_t free_at[2];
	atomic64_t moves_free_at[2];
	/* Read and written since the last update. */
	atomic64_t fresh_bytes[2];
	/* Under the lock. */
	struct flow flow;
} pool;

static DEFINE_RAW_SPINLOCK(lock);
/* Written under the lock. Ticks and requests read the first seven without it. */
static struct {
	/* Of reads, at the present mix. 0 with no model. */
	u64 bytes_per_ms;
	u64 pool_bytes_per_ms;
	u64 clock;
	u64 updated_ns;
	u64 added_ns;
	unsigned int waiting;
	u64 bytes_per_s;

	u64 carried;
	u64 offered_load;
	unsigned int read_percent;
	/* Of reads alone, and of as many writes as reads. They have the same loads. */
	struct link_curve curve;
	struct link_curve mixed_curve;
	/* Room for one queue a CPU, and the pool's. */
	u64 *queues;
} link = { .bytes_per_s = NO_LIMIT };

bool link_is_on(void)
{
	return READ_ONCE(link.bytes_per_ms);
}

u64 link_rate(void)
{
	return READ_ONCE(link.bytes_per_s);
}

/* All that the jobs' threads have read over the modelled link. */
u64 link_sensed_bytes(void)
{
	u64 bytes = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		bytes += READ_ONCE(per_cpu(flows, cpu).bytes);
	return bytes;
}

static u64 percent_of_window(u64 bytes)
{
	u64 capacity = link_bytes_in(link.bytes_per_ms, LOAD_WINDOW_NS);

	return capacity ? DIV_ROUND_CLOSEST(min(bytes, 1ULL << 56) * 100, capacity) : 0;
}

/* Returns the bytes that the CPU has offered over the window. */
static u64 update_window(struct flow *flow, u64 ns)
{
	u64 bytes = READ_ONCE(flow->bytes), stall_ns = READ_ONCE(flow->stall_ns);
	u64 written = READ_ONCE(flow->written);

	flow->window_written = link_fade(flow->window_written, written - flow->seen_written, ns);
	flow->seen_written = written;
	flow->window_bytes = link_fade(flow->window_bytes, bytes - flow->seen_bytes, ns);
	flow->window_stall_ns =
		link_fade(flow->window_stall_ns, stall_ns - flow->seen_stall_ns, ns);
	flow->seen_bytes = bytes;
	flow->seen_stall_ns = stall_ns;
	return min(link_offered(flow->window_bytes, flow->window_stall_ns), 1ULL << 50);
}

/* The lane holds the pool to its share, so what is queued here only makes others wait. */
static u64 queue_pool_reads(void)
{
	u64 fresh = atomic64_xchg(&pool.fresh_bytes[READ], 0);
	u64 queue = max_t(s64, pool.flow.empty_at - link.clock, 0) + fresh;

	queue = min(queue, link_bytes_in(link.bytes_per_ms, LOAD_WINDOW_NS));
	pool.flow.empty_at = link.clock + queue;
	pool.flow.bytes += fresh;
	pool.flow.written += atomic64_xchg(&pool.fresh_bytes[WRITE], 0);
	return queue;
}

static void set_mix(unsigned int read_percent)
{
	u64 rate = max(mix_read_rate(link.bytes_per_s / MSEC_PER_SEC, read_percent), 1ULL);

	link.read_percent = read_percent;
	WRITE_ONCE(link.bytes_per_ms, link.bytes_per_s == NO_LIMIT ? 0 : rate);
}

static u64 added_ns_now(void)
{
	u64 native_ns = READ_ONCE(tiers.native_latency_ns);

	return link_blend_ns(link_added_ns(&link.curve, link.offered_load, native_ns),
			     link_added_ns(&link.mixed_curve, link.offered_load, native_ns),
			     link.read_percent);
}

static void update(u64 now)
{
	u64 ns = min_t(u64, now - min(now, link.updated_ns), LOAD_WINDOW_NS);
	u64 capacity = link_bytes_in(link.bytes_per_ms, ns), spare = capacity, offered = 0;
	u64 pool_queue = queue_pool_reads(), taken = 0, written = 0;
	unsigned int waiting = 0;
	int cpu;

	for_each_online_cpu(cpu) {
		struct flow *flow = per_cpu_ptr(&flows, cpu);
		s64 queue = READ_ONCE(flow->empty_at) - link.clock;

		if (queue > 0)
			link.queues[waiting++] = queue;
		offered += update_window(flow, ns);
		taken += flow->window_bytes;
		written += flow->window_written;
	}
	WRITE_ONCE(
		link.pool_bytes_per_ms,
		link_pool_share(link.bytes_per_ms, taken / (LOAD_WINDOW_NS / MODEL_MS), waiting));
	if (pool_queue)
		link.queues[waiting++] = pool_queue;
	offered += update_window(&pool.flow, ns);
	WRITE_ONCE(link.clock, link.clock + link_serve(link.queues, &waiting, &spare));
	WRITE_ONCE(link.waiting, waiting);
	WRITE_ONCE(link.updated_ns, max(now, link.updated_ns));
	link.carried = link_fade(link.carried, capacity - spare, ns);
	link.offered_load =
		link_offered_load(percent_of_window(taken + pool.flow.window_bytes),
				  percent_of_window(offered), percent_of_window(link.carried));
	set_mix(mix_read_percent(taken + pool.flow.window_bytes,
				 written + pool.flow.window_written));
	WRITE_ONCE(link.added_ns, added_ns_now());
}

static bool update_is_due(u64 now)
{
	return now > READ_ONCE(link.updated_ns) + UPDATE_NS;
}

/* This CPU's queue. Call with interrupts off. */
static u64 queue_now(u64 now)
{
	if (update_is_due(now) && raw_spin_trylock(&lock)) {
		update(now);
		raw_spin_unlock(&lock);
	}
	return max_t(s64, this_cpu_read(flows.empty_at) - READ_ONCE(link.clock), 0);
}

static void set_queue(u64 bytes)
{
	this_cpu_write(flows.empty_at, READ_ONCE(link.clock) + bytes);
}

void link_enter(u64 backlog, u64 now)
{
	if (link_is_on() && backlog)
		set_queue(queue_now(now) + backlog);
}

/* Returns the thread's queue, for link_enter(). */
u64 link_leave(u64 now)
{
	u64 backlog = link_is_on() ? queue_now(now) : 0;

	set_queue(0);
	return backlog;
}

/* Without the allowance, the link would stand idle between the lumps that a sample comes in. */
static u64 allowance(u64 bytes_per_ms, u64 grain)
{
	return link_bytes_in(bytes_per_ms, ALLOWANCE_NS) + 2 * grain;
}

/*
 * Queues the @bytes that the running thread read, and notes what it has @written. Returns what
 * queueing adds to the latency of each load.
 */
u64 link_send(u64 bytes, u64 written, u64 grain, u64 now)
{
	u64 rate = READ_ONCE(link.bytes_per_ms);

	if (!rate)
		return 0;
	set_queue(min(queue_now(now) + bytes,
		      allowance(rate, grain) + grain + link_bytes_in(rate, MAX_QUEUE_NS)));
	this_cpu_add(flows.bytes, bytes);
	this_cpu_add(flows.written, written);
	return READ_ONCE(link.added_ns);
}

/* How long the running thread has to wait, if the others go on as they are. */
u64 link_wait_ns(u64 grain, u64 now)
{
	u64 rate = READ_ONCE(link.bytes_per_ms), excess;

	if (!rate)
		return 0;
	excess = queue_now(now);
	excess -= min(excess, allowance(rate, grain));
	excess = min(excess, link_bytes_in(rate, MAX_DEBT_NS));
	return min_t(u64, excess * MODEL_MS / rate * max(READ_ONCE(link.waiting), 1U), MAX_DEBT_NS);
}

void link_note_stall(u64 ns)
{
	this_cpu_add(flows.stall_ns, ns);
}

/* Returns when @lane will have carried @bytes more; or 0 with no model. */
static u64 book(atomic64_t *lane, u64 bytes, bool write, u64 now)
{
	s64 free_at, end;
	unsigned long flags;
	u64 rate;

	if (link_is_on() && update_is_due(now) && raw_spin_trylock_irqsave(&lock, flags)) {
		update(now);
		raw_spin_unlock_irqrestore(&lock, flags);
	}
	rate = write ? link_rate() / MSEC_PER_SEC : READ_ONCE(link.pool_bytes_per_ms);
	if (!rate || !link_is_on())
		return 0;
	atomic64_add(bytes, &pool.fresh_bytes[write]);
	free_at = atomic64_read(lane);
	do
		end = link_lane_end(free_at, now, bytes, rate);
	while (!atomic64_try_cmpxchg(lane, &free_at, end));
	return end;
}

/* Books a request to the pool. Returns how much later than @due_ns the link lets it end. */
u64 link_delay_ns(u64 bytes, bool write, u64 now, u64 due_ns)
{
	u64 end = book(&pool.free_at[write], bytes, write, now);

	return end ? max_t(s64, end - due_ns, write ? 0 : READ_ONCE(link.added_ns)) : 0;
}

/* Books pages that were moved. Returns when the link will have carried them. */
u64 link_move(u64 bytes, bool write, u64 now)
{
	return book(&pool.moves_free_at[write], bytes, write, now);
}

void link_set_rate(u64 bytes_per_s)
{
	raw_spin_lock_irq(&lock);
	/* The time so far was served at the old rate. */
	update(ktime_get_ns());
	WRITE_ONCE(link.bytes_per_s, bytes_per_s);
	set_mix(link.read_percent);
	WRITE_ONCE(link.pool_bytes_per_ms, link.bytes_per_ms);
	for (int way = READ; way <= WRITE; way++) {
		atomic64_set(&pool.free_at[way], 0);
		atomic64_set(&pool.moves_free_at[way], 0);
	}
	raw_spin_unlock_irq(&lock);
}

static int show_load(char *page)
{
	u64 now = ktime_get_ns(), load, offered, added_ns;
	unsigned int reads;

	raw_spin_lock_irq(&lock);
	/* Anyone may read, and updates in quick succession would round the capacity away. */
	if (update_is_due(now))
		update(now);
	load = min(percent_of_window(link.carried), 100ULL);
	offered = link.offered_load;
	added_ns = link.added_ns;
	reads = link.read_percent;
	raw_spin_unlock_irq(&lock);
	return sprintf(
		page,
		"link_load_percent %llu\nlink_offered_percent %llu\nlink_added_ns %llu\nlink_read_percent %u\n",
		load, offered, added_ns, reads);
}

static bool add_point(struct link_curve *curve, const char *load_text, const char *ns_text)
{
	unsigned int last_load = curve->count ? curve->points[curve->count - 1].load : 0;
	unsigned int last_ns = curve->count ? curve->points[curve->count - 1].added_ns : 0;
	unsigned int load, ns;

	if (curve->count == MAX_CURVE_POINTS || !ns_text || kstrtouint(load_text, 10, &load) ||
	    kstrtouint(ns_text, 10, &ns) || load <= last_load || load > 100 || ns < last_ns ||
	    ns > MAX_LATENCY_NS)
		return false;
	curve->points[curve->count].load = load;
	curve->points[curve->count++].added_ns = ns;
	return true;
}

/*
 * Takes words such as "50:20 100:200:300": a load in percent, the ns that are added at it, and
 * those with as many writes as reads, if they differ.
 */
static int set_curve(char *text)
{
	struct link_curve curve = {}, mixed = {};
	char *word;

	while ((word = strsep(&text, " \t\n"))) {
		char *load = strsep(&word, ":"), *ns = strsep(&word, ":");

		if (!*load && !ns)
			continue;
		if (!add_point(&curve, load, ns) || !add_point(&mixed, load, word ?: ns))
			return refuse(
				EINVAL,
				"link_curve takes up to %d of LOAD:NS[:NS], with loads that rise to at most 100, and 0 to %d ns that do not fall\n",
				MAX_CURVE_POINTS, MAX_LATENCY_NS);
	}
	raw_spin_lock_irq(&lock);
	link.curve = curve;
	link.mixed_curve = mixed;
	raw_spin_unlock_irq(&lock);
	return 0;
}

static ssize_t show_curve(char *page)
{
	char *end = page;

	for (unsigned int i = 0; i < link.curve.count; i++) {
		unsigned int ns = link.curve.points[i].added_ns;

		end += sprintf(end, "%s%u:%u", i ? " " : "", link.curve.points[i].load, ns);
		if (link.mixed_curve.points[i].added_ns != ns)
			end += sprintf(end, ":%u", link.mixed_curve.points[i].added_ns);
	}
	return end + sprintf(end, "\n") - page;
}

TEXT_FILE(link_curve, show_curve, set_curve);

static int __init link_init(void)
{
	link.queues = kcalloc(nr_cpu_ids + 1, sizeof(*link.queues), GFP_KERNEL);
	return link.queues ? 0 : -ENOMEM;
}

static void link_exit(void)
{
	kfree(link.queues);
}

MECHANISM(link) = {
	.init = link_init,
	.exit = link_exit,
	.files = FILES(&root_attr_link_curve),
	.show_stats = show_load,
};
