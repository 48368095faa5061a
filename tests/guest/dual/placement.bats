# SPDX-License-Identifier: MIT
# Where a job's pages go, as move_pages(2) reports it. `pages` touches 400 MiB.
load up

THP=/sys/kernel/mm/transparent_hugepage/enabled

teardown() {
	echo never >$THP
	echo max >"$CONFIG/waste_leave_bytes"
	kernel_log_is_clean
}

capped() {
	tieremu run --local 100M "$@"
}

# bats test_tags=both-kernels
@test "the cap holds for plain touches, and the result agrees" {
	capped --out a --link none -- pages | local_between 98 101
	holds "(.peak_local_bytes / $MIB | . > 99 and . < 101) and
		(.peak_bytes / $MIB | . > 399 and . < 402) and .warnings == []" a/run.json
}

# bats test_tags=both-kernels
@test "the cap holds under mlock" {
	capped -- pages --way mlock | local_between 98 101
}

# bats test_tags=both-kernels
@test "the cap holds for four threads" {
	capped -- pages --way threads | local_between 98 101
}

# bats test_tags=both-kernels
@test "the cap holds for forked children" {
	capped -- pages --way fork | local_between 98 101
}

# bats test_tags=both-kernels
@test "the cap holds for shared memory" {
	capped -- pages --way shared | local_between 98 101
}

# bats test_tags=both-kernels
@test "the cap holds under numactl" {
	capped -- numactl --cpunodebind 0 --preferred 0 pages | local_between 98 101
	capped -- numactl --interleave all pages | local_between 98 101
}

# bats test_tags=both-kernels,long
@test "the cap is reached after reading a file larger than the local node" {
	modprobe null_blk gb=2
	capped -- bash -c 'exec 9</dev/nullb0; dd bs=4M count=260 of=/dev/null <&9
		grep -q "FilePages: *[5-9][0-9]\{5\} kB" /sys/devices/system/node/node0/meminfo && pages' >report
	rmmod null_blk
	local_between 98 101 <report
}

# The last test has left the node's free pages scattered.
# bats test_tags=both-kernels,long
@test "the cap holds while compaction takes the job's pages off their lists" {
	isolated() { sed -n 's/^compact_isolated //p' /proc/vmstat; }
	before=$(isolated)
	until [[ -e stop ]]; do echo 1 >/sys/devices/system/node/node0/compact; done 3>&- &
	capped -- pages >report || status=$?
	touch stop
	wait $!
	((status == 0))
	holds '.local_mib >= 99 and .local_mib <= 100.5' report
	(($(isolated) - before > 2048))
}

# bats test_tags=long
@test "page cache that was there before makes way for a job's threads" {
	modprobe null_blk gb=2
	exec 9</dev/nullb0
	dd bs=4M count=240 of=/dev/null <&9
	capped -- pages --size 96M --way threads >report 9<&-
	exec 9<&-
	rmmod null_blk
	local_between 95 96 <report
}

@test "with --page-cache count, a file fills the cap" {
	modprobe null_blk gb=2
	capped --page-cache count -- bash -c 'exec 9</dev/nullb0; dd bs=4M count=15 of=/dev/null <&9
		pages --size 100M' >report
	rmmod null_blk
	local_between 30 41 <report
}

# bats test_tags=both-kernels
@test "the cap holds with huge pages, for one thread and for four" {
	echo always >$THP
	before=$(grep thp_fault_alloc /proc/vmstat)
	capped -- pages | local_between 96 101
	capped -- pages --way threads | local_between 96 101
	after=$(grep thp_fault_alloc /proc/vmstat)
	between 301 410 $((${after#* } - ${before#* }))
}

@test "a cap of 0 is all remote" {
	tieremu run --local 0 -- pages --size 50M | local_between 0 0
}

# bats test_tags=both-kernels,long
@test "two jobs get a cap each, and a process outside both stays local" {
	hold tieremu run --local 50M -- pages --size 200M --stay
	capped -- pages --size 200M --way threads >second &
	pages --size 200M | local_between 200 200
	wait $!
	local_between 98 101 <second
	ask again | local_between 48 51
	let_go
}

# bats test_tags=both-kernels,long
@test "freed room is used again, a lower cap moves the excess out, and a higher one is filled" {
	hold capped --name app -- pages --size 200M --stay
	local_between 98 101 "$REPORT"
	ask again | local_between 98 101
	tieremu set app --local 40M --json | holds ".moved_bytes / $MIB | . > 58 and . < 62"
	ask | local_between 38 41
	tieremu set app --local 75% --footprint 200M
	ask again | local_between 148 151
	let_go
}

@test "a job's own move_pages is obeyed, and the summary says that the cap was passed" {
	tieremu run --local 10M --interval 20ms -- pages --size 50M --way move-home 2>summary |
		local_between 50 50
	grep 'cap was passed' summary
}

@test "--membind gets past the cap, and the summary names it" {
	tieremu run --local 10M --out a --link none -- numactl --membind 0 pages --size 50M 2>summary | local_between 50 50
	head -1 summary | grep 'cap did NOT hold.*--membind'
	holds '.cap_held == false' a/run.json
}

@test "a start that is refused leaves no peak" {
	hold tieremu run --name a -- pages --size 20M --stay
	rmdir "$CONFIG/jobs/a" && mkdir "$CONFIG/jobs/b"
	echo 50 >"$CONFIG/jobs/b/local_percent"
	run -1 tee "$CONFIG/jobs/b/cgroup" <<<"$(cut -d: -f3 "/proc/$(pgrep -x pages)/cgroup")"
	[[ $output == *'Invalid argument'* ]]
	grep -x 'peak_bytes 0' "$CONFIG/jobs/b/stats"
	rmdir "$CONFIG/jobs/b"
	let_go || :
}

@test "memory that is remote below the cap spoils the run, unless the cap was lowered to it" {
	tieremu run --local 100M --out a --link none -- numactl --membind 1 pages --size 20M | local_between 0 0
	holds '.cap_held == false and (.reasons.cap_held | test("although no cap"))' a/run.json
	hold tieremu run --name b --local 100M --out b --link none -- pages --size 20M --stay
	tieremu set b --local 0
	let_go
	holds '.cap_held and .peak_remote_bytes >= 20 * 1048576' b/run.json
}

# Waste has evicted the programs' code, which comes back out of what it left.
code_mib() {
	awk '/ctive.file/ { kib += $4 } END { print kib / 1024 }' /sys/devices/system/node/node0/meminfo
}

# bats test_tags=both-kernels,long
@test "waste leaves what it was asked to, run after run, and gives all back" {
	free_mib() { awk '/MemFree/ { print int($4 / 1024) }' /sys/devices/system/node/node0/meminfo; }
	before=$(free_mib) state=$(machine_state)
	"$ROOT/scripts/setup_waste" 100M
	for cpu in 0 1; do
		numactl --physcpubind $cpu pages --size 200M >report$cpu
		code[cpu]=$(code_mib)
	done
	# Only now, or gojq's code would come out of what is left too.
	for cpu in 0 1; do
		holds ".local_mib <= 105 and .local_mib + ${code[cpu]} >= 95 and .local_mib >= 90" report$cpu
	done
	tieremu waste off --json | holds '.held_bytes == 0 and .leave_bytes == null'
	(($(free_mib) > before - 16))
	[[ $(machine_state) == "$state" ]]
}

@test "--cap-by waste lasts for the run, and yields before the OOM killer" {
	export -f code_mib
	tieremu run --local 50M --cap-by waste -- bash -c \
		'pages --size 100M >first; code_mib >code; numactl --membind 0 pages --size 100M' >bound 2>summary
	holds ".local_mib <= 55 and .local_mib + $(<code) >= 45 and .local_mib >= 40" first
	local_between 100 100 <bound
	grep 'waste gave back' summary
	[[ $(<"$CONFIG/waste_leave_bytes") == max ]]
}
