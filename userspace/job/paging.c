// SPDX-License-Identifier: MIT
#include "job/paging.h"

#include <inttypes.h>

#include "machine/cgroup.h"

#define PAGE_BYTES 4096
/* Faults that went past the pool are worth a warning from this share on, and this number. */
#define NOTABLE 0.05
#define FEW_PAGES 64

static void read_pressure(const char *cgroup, struct paging *paging)
{
	uint64_t some_us, full_us;
	char text[256];

	if (read_text(cgroup_file(cgroup, "memory.pressure").s, text, sizeof(text)) ||
	    sscanf(text, "some %*s %*s %*s total=%" SCNu64 " full %*s %*s %*s total=%" SCNu64,
		   &some_us, &full_us) != 2)
		return;
	paging->has_pressure = true;
	paging->pressure_some_ns = some_us * NS_PER_US;
	paging->pressure_full_ns = full_us * NS_PER_US;
}

static void read_pool_limit(const char *cgroup, struct paging *paging)
{
	char text[256];

	if (!read_limit(cgroup_file(cgroup, "memory.swap.max").s, &paging->limit_bytes) &&
	    !read_text(cgroup_file(cgroup, "memory.swap.events").s, text, sizeof(text)))
		find_field(text, "max", &paging->limit_refusals);
}

void paging_read(const char *job, struct paging *paging)
{
	struct path cgroup;
	char text[8192];

	if (job_read_cgroup(job, &cgroup))
		return;
	/* memory.stat lets a few events a CPU wait for 2 s. Reading this file gathers them now. */
	read_text(cgroup_file(cgroup.s, "cpu.stat").s, text, sizeof(text));
	if (!read_text(cgroup_file(cgroup.s, "memory.stat").s, text, sizeof(text))) {
		find_field(text, "pgmajfault", &paging->major_faults);
		find_field(text, "workingset_refault_file", &paging->file_refaults);
		find_field(text, "zswpin", &paging->zswap_pages);
		find_field(text, "swpin_zero", &paging->zero_pages);
		find_field(text, "pgsteal_kswapd", &paging->crowded_out_pages);
	}
	if (!read_text(cgroup_file(cgroup.s, "memory.events").s, text, sizeof(text))) {
		find_field(text, "oom_kill", &paging->oom_kills);
		find_field(text, "oom", &paging->ooms_at_cap);
	}
	read_pool_limit(cgroup.s, paging);
	read_pressure(cgroup.s, paging);
}

static void doubt_source(json_object *warnings, uint64_t pages, uint64_t all, const char *source)
{
	if (pages >= FEW_PAGES && pages > NOTABLE * all)
		add_warning(
			warnings,
			"%.0f%% of the pages that the job fetched again did not cross the link: %s",
			100.0 * pages / all, source);
}

static void doubt_sources(const struct paging *paging, const struct job_stats *stats,
			  json_object *warnings)
{
	uint64_t all = stats->pool_read_bytes / PAGE_BYTES + paging->zswap_pages +
		       paging->zero_pages + paging->file_refaults;

	doubt_source(warnings, paging->zswap_pages, all,
		     "zswap served them; leave the job's memory.zswap.max at 0");
	doubt_source(warnings, paging->zero_pages, all,
		     "they held only zeros, which this kernel writes to no device");
	doubt_source(
		warnings, paging->file_refaults, all,
		"they were page cache, which comes from its files; put those on tmpfs to have them paged");
}

static struct path cause_of_kill(const struct paging *paging, const struct job_view *view)
{
	const uint64_t cap = view->limits.local_bytes;
	struct path local = path("%s", cap == NO_LIMIT ? "all" : size_text(cap).s);
	uint64_t paged_out = view->stats.peak_remote_bytes;

	if (view->stats.pool_kills)
		return path(
			"a process that may use only the remote tier needed the memory of its pool; raise --local, or run it when that tier has room");
	if (paging->limit_bytes != NO_LIMIT && paged_out >= (1 - NOTABLE) * paging->limit_bytes)
		return path("the pool of %s was full, beside %s of local memory; raise --pool%s",
			    size_text(paging->limit_bytes).s, local.s,
			    paging->ooms_at_cap ? " or --local" : "");
	if (view->stats.pool_refusals)
		return path(
			"the remote tier had no more for it than %s, beside %s of local memory; raise --local, or free some of that tier",
			size_text(paged_out).s, local.s);
	if (paging->limit_refusals)
		return path(
			"it could page out only %s; raise --pool, or the memory.swap.max of the cgroups above it",
			size_text(paged_out).s);
	if (!paging->ooms_at_cap)
		return path(
			"a tier ran out before the job's cap did, and a paged job goes first; free some memory");
	return path(
		"what cannot be paged, such as locked pages and page tables, filled %s of local memory; raise --local",
		local.s);
}

static void add_paged_warnings(const struct paging *paging, const struct job_view *view,
			       json_object *warnings)
{
	if (paging->oom_kills || view->stats.pool_kills)
		add_warning(warnings, "the job ran out of memory and was killed: %s",
			    cause_of_kill(paging, view).s);
	if (paging->crowded_out_pages >= FEW_PAGES &&
	    paging->crowded_out_pages * PAGE_BYTES > NOTABLE * view->stats.pool_write_bytes)
		add_warning(
			warnings,
			"the local tier was full, so the kernel evicted %s below the job's cap, with no delay; free some of it, or lower --local",
			size_text(paging->crowded_out_pages * PAGE_BYTES).s);
	doubt_sources(paging, &view->stats, warnings);
}

void paging_to_json(const struct paging *paging, const struct job_view *view, json_object *result)
{
	const char *no_job = view->jobless ? "the program was in no job" : NULL;
	const char *no_psi = paging->has_pressure ? NULL : no_job ?: "the kernel was not booted with psi=1";
	json_object *warnings = json_get(result, "warnings");

	put_figure(result, "major_faults", paging->major_faults, "counted", no_job);
	put_figure(result, "pressure_some_ns", paging->pressure_some_ns, "counted", no_psi);
	put_figure(result, "pressure_full_ns", paging->pressure_full_ns, "counted", no_psi);
	put_figure(result, "oom_kills", paging->oom_kills + view->stats.pool_kills, "counted",
		   no_job);
	if (view->limits.paged)
		add_paged_warnings(paging, view, warnings);
	else if (paging->oom_kills)
		add_warning(warnings, "the kernel killed a process of the job: memory ran out");
}

void print_paging(FILE *stream, const struct paging *paging, const struct job_view *view,
		  uint64_t wall_ns)
{
	struct path stalled = { "" };

	if (!view->limits.paged)
		return;
	if (paging->has_pressure)
		stalled = path(", and stalled on memory for %.0f%% of the run",
			       100.0 * paging->pressure_some_ns / wall_ns);
	print_row(stream, "major faults", "",
		  path("%" PRIu64 "%s", paging->major_faults, stalled.s).s);
}
