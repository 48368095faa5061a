// SPDX-License-Identifier: MIT
#include "machine/uncore.h"

#include <glob.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/files.h"
#include "machine/journal.h"

#define UNCORE "/sys/devices/system/cpu/intel_uncore_frequency"
/* It outlasts `down`. */
#define RANGES_FILE STATE_DIR "/uncore.json"
#define STEP_KHZ 100000

typedef int domain_fn(const char *folder, uint64_t khz);

/* Newer CPUs list each clock domain with its socket in a file; older ones, each die by name. */
static int for_each_domain(int socket, domain_fn *visit, uint64_t khz)
{
	int result = 0, count = 0;
	glob_t found OWNED_GLOB = { 0 };
	bool by_name = glob(sys_path(UNCORE "/uncore[0-9]*").s, 0, NULL, &found);

	if (by_name)
		glob(sys_path(UNCORE "/package_%02d_die_*", socket).s, 0, NULL, &found);
	for (size_t i = 0; !result && i < found.gl_pathc; i++) {
		uint64_t owner;

		if (by_name || (!read_u64(path("%s/package_id", found.gl_pathv[i]).s, &owner) &&
				owner == (uint64_t)socket)) {
			result = visit(found.gl_pathv[i], khz);
			count++;
		}
	}
	return count ? result
		     : fail("socket %d has no uncore clock to set; on an Intel server, run 'modprobe intel-uncore-frequency', or else use --latency",
			    socket);
}

struct range {
	uint64_t lowest;
	uint64_t highest;
};

static int widen(struct range *range, const char *folder, const char *prefix)
{
	uint64_t lowest, highest;

	if (read_u64(path("%s/%smin_freq_khz", folder, prefix).s, &lowest) ||
	    read_u64(path("%s/%smax_freq_khz", folder, prefix).s, &highest))
		return -1;
	*range = (struct range){ MIN(range->lowest, lowest), MAX(range->highest, highest) };
	return 0;
}

/*
 * The driver reads its "initial" limits anew when a die's first CPU comes online, and at `down`
 * those are the ones that `up` has set. So the range is all that the domain has been seen to have.
 */
static int read_range(const char *folder, struct range *range)
{
	json_object *saved OWNED_JSON = json_load(RANGES_FILE), *seen = json_get(saved, folder);

	*range = (struct range){ json_get_u64(seen, "lowest_khz") ?: UINT64_MAX,
				 json_get_u64(seen, "highest_khz") };
	return widen(range, folder, "initial_") ?: widen(range, folder, "");
}

static int remember_range(const char *folder)
{
	json_object *saved OWNED_JSON = NULL, *seen;
	struct range range;

	if (read_range(folder, &range))
		return -1;
	saved = json_load(RANGES_FILE) ?: json_object_new_object();
	seen = json_put_object(saved, folder);
	json_put_u64(seen, "lowest_khz", range.lowest);
	json_put_u64(seen, "highest_khz", range.highest);
	return json_save(saved, RANGES_FILE);
}

static int check_domain(const char *folder, uint64_t khz)
{
	struct range range;

	if (read_range(folder, &range))
		return -1;
	if (khz < range.lowest || khz > range.highest || khz % STEP_KHZ)
		return fail("the uncore does not run at %g MHz; give %g to %g MHz, in steps of 100",
			    khz / 1e3, range.lowest / 1e3, range.highest / 1e3);
	return 0;
}

/* Both limits, so that the latency is steady; in the order that never has them cross. */
static int set_domain(const char *folder, uint64_t khz)
{
	struct path min = path("%s/min_freq_khz", folder), max = path("%s/max_freq_khz", folder);
	struct path value = path("%" PRIu64, khz);
	uint64_t lowest;

	if (remember_range(folder) || read_u64(min.s, &lowest))
		return -1;
	return journal_set(khz < lowest ? min.s : max.s, value.s)
		       ?: journal_set(khz < lowest ? max.s : min.s, value.s);
}

int uncore_check(const struct tier_plan *plan, uint64_t hz)
{
	if (plan->layout != LAYOUT_SOCKETS)
		return fail(
			"the remote tier is not a socket of its own, so it has no uncore to slow; use --latency");
	return for_each_domain(plan->remote_socket, check_domain, hz / 1000);
}

int uncore_set(const struct tier_plan *plan, uint64_t hz)
{
	return for_each_domain(plan->remote_socket, set_domain, hz / 1000);
}
