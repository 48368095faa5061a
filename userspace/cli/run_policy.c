// SPDX-License-Identifier: MIT
#include "cli/run_policy.h"

#include "job/program.h"
#include "machine/kernel_tiering.h"
#include "machine/machine.h"

#define MIN_POLICY_BYTES_PER_S 1000000

int policy_check_usage(const struct run *run, const struct run_flags *flags)
{
	const struct limits *limits = &run->request.limits;
	const char *name = policy_name(run->policy);

	if (flags->policy_rate_given && run->policy != POLICY_HOT)
		return fail("--policy-rate is the pace of --policy hot; add that");
	if (run->policy == POLICY_FIRST_TOUCH)
		return 0;
	if (run->policy_bytes_per_s < MIN_POLICY_BYTES_PER_S)
		return fail("--policy-rate is too low; give at least %s",
			    rate_text(MIN_POLICY_BYTES_PER_S).s);
	if (flags->limits.paged)
		return fail("a paged job has all its pages local; leave out --policy");
	if (limits->reserve_bytes || limits->interleave_remote || run->placement.nr_rules)
		return fail(
			"--policy %s would undo --place, --reserve and --interleave; give one or the other",
			name);
	if (!flags->limits.local.given && limits->local_bytes == NO_LIMIT)
		return fail("--policy %s has nothing to move with no cap; add --local", name);
	if (run->policy == POLICY_HOT && flags->cap_by == CAP_BY_WASTE)
		return fail("--policy hot keeps to the job's own cap; leave out --cap-by");
	return 0;
}

int policy_resolve(struct run *run, const struct run_flags *flags)
{
	if (run->policy == POLICY_KERNEL) {
		run->request.by_waste = true;
		run->request.limits.kernel_tiering = true;
		return kernel_tiering_check(&run->tiers) ? fail("--policy kernel: %s", last_error())
							 : 0;
	}
	if (flags->policy_given && balances_jobs())
		return fail(
			"--policy %s: the kernel would move the job's pages too; run 'up' without --numa-balancing",
			policy_name(run->policy));
	if (run->policy == POLICY_HOT && strcmp(thp_setting(run->small_pages).s, "never") != 0 &&
	    thp_setting(false).s[0])
		return fail(
			"--policy hot cannot tell how hot a huge page is; give '--thp never', to any self-test too");
	return 0;
}
