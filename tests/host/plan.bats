#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What 'tieremu up' would do to made-up machines. Every call here is a dry run.
# shellcheck disable=SC2154 # bats sets stderr

load common
load sysroot

plan() {
	tieremu up --dry-run "$@"
}

# plans LAYOUT LOCAL REMOTE OFFLINE [FLAGS]: the nodes and CPUs are lists such as 0-3,8.
plans() {
	plan --json "${@:5}" | holds "[.layout, .local_nodes, .remote_nodes, .offline_cpus] ==
		[\"$1\", $(array "$2"), $(array "$3"), $(array "$4")]"
}

array() {
	echo "[$(members "$1" | paste -sd,)]"
}

clustered() {
	machine 0:0:0-1:16 1:0:2-3:16 2:1:4-5:16 3:1:6-7:16
}

# A ring, in which socket 1 is two hops from socket 0.
four_sockets() {
	machine 0:0:0-1:16 1:1:2-3:16 2:2:4-5:16 3:3:6-7:16
	put "$NODES/node0/distance" "10 31 21 21"
	put "$NODES/node1/distance" "31 10 21 21"
	put "$NODES/node2/distance" "21 21 10 31"
	put "$NODES/node3/distance" "21 21 31 10"
}

# task PID TID NAME CPUS [kernel]: a kernel thread has no lines about memory.
task() {
	local memory=($'RssAnon:\t     512 kB')
	[[ -z ${5-} ]] || memory=()
	put "/proc/$1/task/$2/status" $'Name:\t'"$3" $'Tgid:\t'"$1" $'Pid:\t'"$2" $'PPid:\t1' \
		"${memory[@]}" $'Cpus_allowed_list:\t'"$4" $'Mems_allowed_list:\t0-1'
}

@test "on two sockets the far one is remote, and loses both threads of each core" {
	dual_socket
	plans sockets 0 1 2-3,6-7
	plan --json | holds '.dry_run and .local_cpus == [0, 1, 4, 5] and .pinned_tasks == []'
}

@test "the plan is printed with each tier's size, and says that it is only a plan" {
	dual_socket
	diff - <(plan) <<-EOF
		local tier      node 0, 64.0 GiB, CPUs 0-1,4-5
		remote tier     node 1, 32.0 GiB
		CPUs offline    2-3,6-7
		sensor          auto
		huge pages      as they are
		NUMA balancing  off for jobs
		This is the plan; nothing was changed.
	EOF
}

@test "a dry run changes nothing" {
	dual_socket
	put /sys/kernel/mm/transparent_hugepage/enabled "[always] madvise never"
	put /proc/sys/kernel/numa_balancing 1
	before=$(snapshot)
	plan
	[[ $(snapshot) == "$before" ]]
}

@test "CPUs that are numbered from each socket in turn go with their node" {
	machine 0:0:0,2,4,6:16 1:1:1,3,5,7:16
	plans sockets 0 1 1,3,5,7
}

@test "keep-one spares the remote tier's first CPU, and keep spares all" {
	dual_socket
	plans sockets 0 1 3,6-7 --remote-cpus keep-one
	plans sockets 0 1 "" --remote-cpus keep
	plan --json --remote-cpus keep | holds '.local_cpus == [0, 1, 4, 5]'
}

@test "under sub-NUMA clustering a tier is a whole socket" {
	clustered
	plans sockets 0-1 2-3 4-7
	plans sockets 0-1 2-3 5-7 --remote-cpus keep-one
	[[ $(plan) == *"node 0-1, 32.0 GiB, CPUs 0-3"* ]]
}

@test "clusters are grouped by socket, not by their numbers" {
	machine 0:0:0-1:16 1:1:2-3:16 2:0:4-5:16 3:1:6-7:16
	plans sockets 0,2 1,3 2-3,6-7
}

@test "with one cluster named as local, the remote tier is still the other socket" {
	clustered
	plans sockets 1 2-3 4-7 --local-node 1
	plans sockets 0 3 6-7 --local-node 0 --remote-node 3
}

@test "of four sockets, two that are one hop apart are used and the rest left alone" {
	four_sockets
	plans sockets 0 2 4-5
	plans sockets 1 2 4-5 --local-node 1
	plans sockets 2 1 2-3 --remote-node 1
}

@test "several sockets can be named as the remote tier" {
	four_sockets
	plans sockets 0 1-3 2-7 --remote-node 1-3
}

@test "a CPU-less node is adopted, with the socket that it hangs off, and no CPU goes" {
	machine 0:0:0-1:16 1:1:2-3:16 2:1::128
	plans cpuless 1 2 ""
	plans cpuless 0 2 "" --local-node 0
	plans cpuless 1 2 "" --remote-cpus keep-one
}

@test "all CPU-less nodes make one pool" {
	machine 0:0:0-1:16 1:0::64 2:0::64
	plans cpuless 0 1-2 ""
	[[ $(plan) == *"node 1-2, 128.0 GiB"$'\n'"CPUs offline    none"* ]]
}

@test "the far socket can be chosen over a CPU-less node" {
	machine 0:0:0-1:16 1:1:2-3:16 2:0::128
	plans sockets 0 1 2-3 --remote-node 1
}

@test "gaps in the node numbers do not shift the distances" {
	machine 0:0:0-1:16 4:1:2-3:16 9:1::128
	plans cpuless 4 9 ""
}

@test "one socket with several nodes is split, and the link is said not to be real" {
	machine 0:0:0-1:16 1:0:2-3:16 2:0:4-5:16 3:0:6-7:16
	plans one-socket 0-1 2-3 4-7
	plans one-socket 0 1-3 2-7 --local-node 0
	[[ $(plan) == *"the link between them is not real"* ]]
}

@test "of an odd number of nodes on one socket, the local tier gets more" {
	machine 0:0:0-1:16 1:0:2-3:16 2:0:4-5:16
	plans one-socket 0-1 2 4-5
}

@test "fake nodes keep the CPUs that they share, and the link is said not to be real" {
	fake_nodes
	plans fake 0 1 ""
	plans fake 1 0 "" --remote-node 0
	[[ $(plan) == *"the link between them is not real"* ]]
}

@test "one node is refused, with numa=fake=2 as the remedy" {
	single_node
	refused 1 'one NUMA node; .*CONFIG_NUMA_EMU.*numa=fake=2' plan
	refused 1 'numa=fake=2' plan --json --remote-node 1
	[[ -z $output ]]
}

@test "a kernel without NUMA counts as one node" {
	single_node
	rm -r "${TIEREMU_SYSROOT:?}$NODES"
	refused 1 'numa=fake=2' plan
}

@test "a node without memory is in neither tier" {
	machine 0:0:0-1:16 1:0:2-3:0 2:1:4-5:0 3:1:6-7:16
	plans sockets 0 3 6-7
	refused 1 'no node 2 with memory; choose from 0,3' plan --remote-node 2
}

@test "a second socket without memory makes no remote tier" {
	machine 0:0:0-1:16 1:1:2-3:0
	refused 1 'numa=fake=2' plan
}

@test "a missing node is refused, with those that there are" {
	dual_socket
	refused 1 'no node 2-3 with memory; choose from 0-1' plan --remote-node 1-3
	refused 1 'no node 7 with memory; choose from 0-1' plan --local-node 7
}

@test "lists that overlap, or leave a tier empty, are refused" {
	dual_socket
	refused 1 'both local and remote; give' plan --local-node 0-1 --remote-node 1
	refused 1 'no node is left for the remote tier; name fewer' plan --local-node 0-1
	refused 1 'local tier would have no CPUs; name' plan --remote-node 0-1
}

@test "a CPU-less node cannot be the local tier" {
	machine 0:0:0-1:16 1:0::64
	refused 1 'local tier would have no CPUs; name a --local-node' plan --local-node 1
}

@test "the boot CPU's socket can be remote only if that CPU stays" {
	dual_socket
	refused 1 'CPU 0 cannot go offline; .*keep-one' plan --remote-node 0
	plans sockets 1 0 1,4-5 --remote-node 0 --remote-cpus keep-one
	plans sockets 1 0 "" --local-node 1 --remote-cpus keep
}

@test "user threads that may run only on departing CPUs are listed" {
	dual_socket
	task 10 10 free 0-7
	task 10 11 worker 2-3
	task 20 20 straddler 1-2
	task 30 30 ksoftirqd/2 2 kernel
	task 40 40 daemon 2
	plan --json | holds '.pinned_tasks ==
		[{pid: 11, name: "worker", cpus: [2, 3]}, {pid: 40, name: "daemon", cpus: [2]}]'
	[[ $(plan) == *"Task 11 (worker) is pinned to CPU 2-3, and runs on others until 'down'."* ]]
	plan --json --remote-cpus keep-one | holds '.pinned_tasks == []'
}

@test "a task's name is only text, and a task that has ended is passed over" {
	dual_socket
	task 10 10 $'Pid: 9 "\e[2J' 3
	put /proc/20/task/20/status ""
	plan --json | holds '.pinned_tasks == [{pid: 10, name: "Pid: 9 \"\u001b[2J", cpus: [3]}]'
	[[ $(plan) == *'Task 10 (Pid: 9 " [2J) is pinned'* ]]
}

@test "tiering is refused unless the kernel ranks the remote tier lower" {
	machine 0:0:0-1:16 1:1:2-3:16 2:0::128
	refused 1 'no memory tiers; boot Linux 6.1' plan --numa-balancing tiering
	put /proc/sys/kernel/numa_balancing 1
	put /sys/devices/virtual/memory_tiering/memory_tier4/nodelist 0-2
	refused 1 'ranks node 2 no lower.* use --numa-balancing on' plan --numa-balancing tiering
	put /sys/devices/virtual/memory_tiering/memory_tier4/nodelist 0-1
	put /sys/devices/virtual/memory_tiering/memory_tier22/nodelist 2
	plan --json --numa-balancing tiering | holds '.numa_balancing == "2"'
	refused 1 'ranks node 1 no lower' plan --numa-balancing tiering --remote-node 1
}

@test "the boot option takes the remote node's whole blocks, but for one that it shares and its last" {
	dual_socket
	put /proc/sys/kernel/numa_balancing 1
	put /sys/devices/virtual/memory_tiering/memory_tier4/nodelist 0-1
	put /sys/devices/system/memory/block_size_bytes 80000000
	for block in 0/memory{0,2,8,9} 1/memory{9..17}; do put "/sys/devices/system/node/node$block/state" online; done
	refused 1 'boot with memmap=14336M%20480M-1\+0xefffffff memmap=18432M%18432M-1\+2 memhp_default_state=offline,' \
		plan --numa-balancing tiering
	refused 1 'no boot option can' plan --numa-balancing tiering --remote-node 0 --remote-cpus keep
}

@test "the plan shows the settings asked for, and null for those that are kept" {
	dual_socket
	plan --json | holds '.thp == null and .numa_balancing == null and .native_latency_ns == null'
	plan --json --numa-balancing off | holds '.numa_balancing == "0"'
	plan --json --thp never | holds '.thp == "never"'
	plan --json --thp madvise --numa-balancing on --native-latency 0.2us |
		holds '.thp == "madvise" and .numa_balancing == "1" and .native_latency_ns == 200'
	plan --json --thp keep --numa-balancing keep | holds '.thp == null and .numa_balancing == null'
}

@test "cgroup v1 is refused, with the boot option that mends it" {
	dual_socket
	rm "$TIEREMU_SYSROOT/sys/fs/cgroup/cgroup.controllers"
	put /sys/fs/cgroup/memory/memory.limit_in_bytes 9223372036854771712
	refused 1 'not cgroup v2; boot with systemd.unified_cgroup_hierarchy=1' plan
}

@test "cgroup v2 without a controller that jobs need is refused" {
	dual_socket
	put /sys/fs/cgroup/cgroup.controllers "cpuset cpu io"
	refused 1 'lacks the memory controller; boot with' plan
	put /sys/fs/cgroup/cgroup.controllers "cpu io memory"
	refused 1 'lacks the cpuset controller; boot with' plan
}

@test "a second up is refused" {
	dual_socket
	module_is_loaded 0 1
	refused 1 "up already; .*'sudo tieremu down'" plan
}
