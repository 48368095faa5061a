/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints. docs/configfs.md describes each. None may show a kernel or user address. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tieremu

#if !defined(TIEREMU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TIEREMU_TRACE_H

#include <linux/tracepoint.h>

#include "core/job.h"

/* As __string() and __assign_str(), whose arguments differ between kernels. */
#define text_field(field, text) __dynamic_array(char, field, strlen(text) + 1)
#define assign_text(field, text) memcpy(__get_str(field), text, strlen(text) + 1)

/* clang-format off */

TRACE_EVENT(tieremu_job_start,
	TP_PROTO(struct job *job),
	TP_ARGS(job),
	TP_STRUCT__entry(
		text_field(job, config_item_name(&job->item))
		text_field(cgroup, job->path)
		__field(bool, paged)
		__field(bool, pmu)
	),
	TP_fast_assign(
		assign_text(job, config_item_name(&job->item));
		assign_text(cgroup, job->path);
		__entry->paged = job->paged;
		__entry->pmu = !strcmp(job->sensor_name, "pmu");
	),
	TP_printk("job=%s cgroup=%s paged=%d pmu=%d",
		  __get_str(job), __get_str(cgroup), __entry->paged, __entry->pmu)
);

TRACE_EVENT(tieremu_job_stop,
	TP_PROTO(struct job *job),
	TP_ARGS(job),
	TP_STRUCT__entry(
		text_field(job, config_item_name(&job->item))
		__field(u64, peak_local_bytes)
		__field(u64, peak_remote_bytes)
		__field(u64, remote_accesses)
		__field(u64, delay_ns)
	),
	TP_fast_assign(
		assign_text(job, config_item_name(&job->item));
		__entry->peak_local_bytes = atomic_long_read(&job->peak_local) << PAGE_SHIFT;
		__entry->peak_remote_bytes = atomic_long_read(&job->peak_remote) << PAGE_SHIFT;
		__entry->remote_accesses = job_total(job, remote_accesses);
		__entry->delay_ns = job_total(job, delay_ns);
	),
	TP_printk("job=%s peak_local_bytes=%llu peak_remote_bytes=%llu remote_accesses=%llu delay_ns=%llu",
		  __get_str(job), __entry->peak_local_bytes, __entry->peak_remote_bytes,
		  __entry->remote_accesses, __entry->delay_ns)
);

/* From the tick, in a hard interrupt; and from a context switch, under the run queue's lock. */
TRACE_EVENT(tieremu_reading,
	TP_PROTO(struct job *job, u64 run_ns, u64 accesses, u64 waits, u64 bytes, u64 owed_ns),
	TP_ARGS(job, run_ns, accesses, waits, bytes, owed_ns),
	TP_STRUCT__entry(
		text_field(job, config_item_name(&job->item))
		__field(u64, run_ns)
		__field(u64, remote_accesses)
		__field(u64, waits)
		__field(u64, link_bytes)
		__field(u64, owed_ns)
	),
	TP_fast_assign(
		assign_text(job, config_item_name(&job->item));
		__entry->run_ns = run_ns;
		__entry->remote_accesses = accesses;
		__entry->waits = waits;
		__entry->link_bytes = bytes;
		__entry->owed_ns = owed_ns;
	),
	TP_printk("job=%s run_ns=%llu remote_accesses=%llu waits=%llu link_bytes=%llu owed_ns=%llu",
		  __get_str(job), __entry->run_ns, __entry->remote_accesses, __entry->waits,
		  __entry->link_bytes, __entry->owed_ns)
);

/* From the tasklet, with interrupts off. */
TRACE_EVENT(tieremu_delay,
	TP_PROTO(struct job *job, u64 delay_ns, u64 link_wait_ns, s64 debt_ns),
	TP_ARGS(job, delay_ns, link_wait_ns, debt_ns),
	TP_STRUCT__entry(
		text_field(job, config_item_name(&job->item))
		__field(u64, delay_ns)
		__field(u64, link_wait_ns)
		__field(s64, debt_ns)
	),
	TP_fast_assign(
		assign_text(job, config_item_name(&job->item));
		__entry->delay_ns = delay_ns;
		__entry->link_wait_ns = link_wait_ns;
		__entry->debt_ns = debt_ns;
	),
	TP_printk("job=%s delay_ns=%llu link_wait_ns=%llu debt_ns=%lld",
		  __get_str(job), __entry->delay_ns, __entry->link_wait_ns, __entry->debt_ns)
);

TRACE_EVENT(tieremu_pool_request,
	TP_PROTO(struct job *job, bool write, unsigned int bytes, u64 took_ns, u64 link_ns),
	TP_ARGS(job, write, bytes, took_ns, link_ns),
	TP_STRUCT__entry(
		text_field(job, config_item_name(&job->item))
		__field(bool, write)
		__field(unsigned int, bytes)
		__field(u64, took_ns)
		__field(u64, link_wait_ns)
	),
	TP_fast_assign(
		assign_text(job, config_item_name(&job->item));
		__entry->write = write;
		__entry->bytes = bytes;
		__entry->took_ns = took_ns;
		__entry->link_wait_ns = link_ns;
	),
	TP_printk("job=%s write=%d bytes=%u took_ns=%llu link_wait_ns=%llu",
		  __get_str(job), __entry->write, __entry->bytes, __entry->took_ns,
		  __entry->link_wait_ns)
);

TRACE_EVENT(tieremu_waste_release,
	TP_PROTO(unsigned long pages, unsigned long held_pages, bool oom),
	TP_ARGS(pages, held_pages, oom),
	TP_STRUCT__entry(
		__field(u64, bytes)
		__field(u64, held_bytes)
		__field(bool, oom)
	),
	TP_fast_assign(
		__entry->bytes = (u64)pages << PAGE_SHIFT;
		__entry->held_bytes = (u64)held_pages << PAGE_SHIFT;
		__entry->oom = oom;
	),
	TP_printk("bytes=%llu held_bytes=%llu oom=%d",
		  __entry->bytes, __entry->held_bytes, __entry->oom)
);

/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
