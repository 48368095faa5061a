// SPDX-License-Identifier: MIT
#include "check.h"
#include "machine/confines.h"
#include "scratch.h"

static const struct {
	const char *file, *unset, *set;
} cases[] = {
	{ "memory.max", "max\n", "67108864\n" },
	{ "memory.high", "max\n", "4096\n" },
	{ "memory.swap.max", "max\n", "0\n" },
	{ "pids.max", "max\n", "10813\n" },
	{ "cpu.max", "max 100000\n", "50000 100000\n" },
	{ "cpu.uclamp.max", "max\n", "12.50\n" },
	{ "cpu.weight", "100\n", "20\n" },
	{ "cpuset.cpus", "\n", "0-3\n" },
	{ "io.max", "", "8:0 rbps=max wbps=1048576 riops=max wiops=max\n" },
	{ "io.weight", "default 100\n", "default 100\n8:0 50\n" },
	{ "hugetlb.2MB.max", "9223372036854771712\n", "2097152\n" },
	{ "rdma.max", "mlx5_0 hca_handle=max hca_object=max\n",
	  "mlx5_0 hca_handle=2 hca_object=max\n" },
	{ "dmem.max", "drm/0000:03:00.0/vram0 max\n", "drm/0000:03:00.0/vram0 1073741824\n" },
	{ "cgroup.max.depth", "max\n", "3\n" },
};

static void each_limit_counts_alone_and_no_default_does(void)
{
	put("box/memory.current", "4096\n");
	put("box/cpu.max.burst", "0\n");
	put("box/child.max/memory.max", "4096\n");
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		put(path("box/%s", cases[i].file).s, cases[i].unset);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		CHECK(!folder_sets_limit("box", ""));
		put(path("box/%s", cases[i].file).s, cases[i].set);
		CHECK(folder_sets_limit("box", ""));
		CHECK(folder_sets_limit("box", "memory") == has(cases[i].file, "memory"));
		put(path("box/%s", cases[i].file).s, cases[i].unset);
	}
	CHECK(!folder_sets_limit("gone", ""));
}

int main(void)
{
	scratch_enter();
	RUN(each_limit_counts_alone_and_no_default_does);
	remove_tree(scratch);
	return finish();
}
