# SPDX-License-Identifier: MIT
# Paged jobs leave the rest of the machine, and each other, alone.
load up

REMOTE=/sys/devices/system/node/node1
HUGE_PAGES=$REMOTE/hugepages/hugepages-2048kB/nr_hugepages
CPU_LISTS=/proc/sys/vm/percpu_pagelist_high_fraction

teardown() {
	exec 7>&- 8<&-
	echo 0 | tee $HUGE_PAGES $CPU_LISTS
	kernel_log_is_clean
}

paged() {
	tieremu run --mode paged --link none "$@"
}

room_mib() {
	echo $(($(sed -n 's/^pool_room_bytes //p' "$CONFIG"/stats) / MIB))
}

# leave_remote MIB: sets the rest of the remote tier aside, which is quicker than to fill it.
leave_remote() {
	# Or each CPU keeps free pages to itself, more than is to be left.
	echo 1000000 >$CPU_LISTS
	echo 1 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/compact_memory
	echo $((($(room_mib) - $1) / 2)) >$HUGE_PAGES
	between $(($1 - 8)) $(($1 + 8)) "$(room_mib)"
}

# used_mib DEVICE
used_mib() {
	awk -v device="$1" '$1 == device { print int($4 / 1024) }' /proc/swaps
}

swapped_kib() {
	awk '/^VmSwap/ { print $2 }' "/proc/$1/status"
}

# park NAME CMD...: starts a CMD that ends in `rewrite --stay`, and waits until it has written.
park() {
	mkfifo "$1"
	"${@:2}" <>"$1" >"$1.out" 3>&- 7>&- &
	PARKED=$!
	PATIENCE=$((${PATIENCE:-30} * 3)) eventually test -s "$1.out"
}

# unpark NAME PID
unpark() {
	echo >"$1"
	wait "$2"
	grep 'bytes are right' "$1.out"
}

# in_cgroup CGROUP CMD...: replaces the shell.
in_cgroup() {
	echo 0 >"$CGROUPS/$1/cgroup.procs" && exec "${@:2}"
}

# Reclaim that comes to less than it was asked for fails.
reclaim_from_all() {
	echo "$1" >"$CGROUPS"/memory.reclaim || true
}

own_swap_on() {
	modprobe brd rd_nr=1 rd_size=262144
	mkswap /dev/ram0 && swapon "$@" /dev/ram0
}

own_swap_off() {
	swapoff /dev/ram0 && rmmod brd
}

# bats test_tags=both-kernels
@test "a process in the root cgroup is not swapped to the pool, even if it asks" {
	park other in_cgroup / rewrite --size 16M --passes 0 --stay
	hold paged --name a --local 40M -- rewrite --size 16M --passes 0 --stay
	reclaim_from_all 1G
	between 15 18 "$(used_mib /dev/tieremu0)"
	(($(swapped_kib $PARKED) == 0))
	swapped=$(in_cgroup / pageout)
	# Where no probe chooses the device, its pages get slots, and the pool refuses to store them.
	if grep -qw scan_swap_map_slots /proc/kallsyms; then
		[[ $swapped == '0 KiB' ]]
	else
		grep -q 'Write-error on swap-device' <(dmesg)
	fi
	ask | grep 'bytes are right'
	let_go
	unpark other $PARKED
}

# bats test_tags=long
@test "the pool stores no page of another process that gets past the probes" {
	hold paged --local 8M -- bash -c 'echo ready; read -r || true'
	mkdir "$CGROUPS"/other
	park other in_cgroup other rewrite --size 1M --passes 0 --stay
	echo 0 >/sys/kernel/debug/kprobes/enabled
	echo 1M >"$CGROUPS"/other/memory.reclaim || true
	echo 1 >/sys/kernel/debug/kprobes/enabled
	# Each page has a slot, and is still in memory.
	kib=$(swapped_kib $PARKED)
	between 512 2048 "$kib"
	between "$kib" 2048 $(($(sed -n 's/^swapcached //p' "$CGROUPS"/other/memory.stat) / 1024 + 256))
	grep -q 'Write-error on swap-device' <(dmesg)
	unpark other $PARKED
	rmdir "$CGROUPS"/other
	let_go
}

# bats test_tags=both-kernels,long
@test "the machine's own swap serves the others as before, and never the job" {
	own_swap_on
	sysctls=$(cat /proc/sys/vm/{swappiness,page-cluster})
	mkdir "$CGROUPS"/tight
	hold paged --name a --local 8M -- rewrite --size 24M --passes 0 --stay
	[[ $(cat /proc/sys/vm/{swappiness,page-cluster}) == "$sysctls" ]]
	between 16 24 "$(used_mib /dev/tieremu0)"
	(($(used_mib /dev/ram0) == 0))

	echo 8M >"$CGROUPS"/tight/memory.max
	park other in_cgroup tight rewrite --size 40M --passes 0 --stay
	between 32 41 "$(used_mib /dev/ram0)"
	between 16 24 "$(used_mib /dev/tieremu0)"
	between 7000 9000 "$(in_cgroup / pageout | tr -dc 0-9)"
	# Both page at once.
	echo >other
	ask | grep 'bytes are right'
	let_go
	wait $PARKED
	grep 'bytes are right' other.out
	rmdir "$CGROUPS"/tight
	own_swap_off
}

# bats test_tags=long
@test "a search for swap ends where all that it can reach is of one priority and not for it" {
	own_swap_on
	for device in 0 1; do
		echo $(((device + 1) * 16 * MIB)) >"$CONFIG"/pool_bytes
		mkswap /dev/tieremu$device && swapon --priority 7 /dev/tieremu$device
	done
	[[ $(in_cgroup / pageout --size 1M) == '0 KiB' ]]
	swapoff /dev/tieremu1
	between 700 1100 "$(in_cgroup / pageout --size 1M | tr -dc 0-9)"
	swapoff /dev/tieremu0
	eventually sh -c "echo 0 >$CONFIG/pool_bytes"
	own_swap_off
}

# bats test_tags=long
@test "a swappiness of 0 is raised only where no other process can swap" {
	old=$(</proc/sys/vm/swappiness)
	echo 0 >/proc/sys/vm/swappiness
	paged --local 8M -- rewrite --size 16M --passes 1
	own_swap_on --priority 32767
	refused 125 'vm.swappiness of 0' paged --local 8M -- true
	[[ ! -e /dev/tieremu0 && $(</proc/sys/vm/swappiness) == 0 ]]
	echo 1 >/proc/sys/vm/swappiness
	hold paged --local 8M -- rewrite --size 24M --passes 1 --stay
	between 16 25 "$(used_mib /dev/tieremu0)"
	(($(used_mib /dev/ram0) == 0))
	ask | grep 'bytes are right'
	let_go
	own_swap_off
	echo "$old" >/proc/sys/vm/swappiness
}

@test "a job that outgrows the remote tier is killed, and takes nothing from another's part" {
	leave_remote 100
	hold paged --name a --local 8M --footprint 48M -- \
		bash -c 'echo ready; read -r; exec rewrite --size 44M --passes 0 --stay'
	refused 125 'beside the parts of running jobs; lower --pool' paged --local 8M --pool 80M -- true
	park b paged --name b --local 8M -- rewrite --size 28M --passes 0 --stay
	run -137 paged --local 8M --out c -- rewrite --size 100M --passes 0
	[[ $output == *'killed: the remote tier had no more for it'* ]]
	holds ".peak_remote_bytes / $MIB | . > 20 and . < 46" c/run.json
	[[ $(ask) == waiting ]]
	ask | grep 'bytes are right'
	let_go
	unpark b $PARKED
	oom_kills_were_in_cgroups
}

@test "what is known not to fit is refused, at the start and by set" {
	refused 125 'more of the remote tier.*raise --local' paged --local 8M --footprint 2G -- touch ran
	refused 125 'over its cap.*raise --pool' paged --local 8M --footprint 64M --pool 16M -- touch ran
	hold paged --name a --local 500M -- bash -c 'echo ready; read -r || true'
	refused 125 'beside the caps of other paged jobs' paged --local 500M -- touch ran
	paged --local 500M --footprint 20M -- true
	refused 1 'more of the remote tier' tieremu set a --footprint 2G
	refused 1 'more of the local tier' tieremu set a --local "$(awk '/MemTotal/ { print $4 - 4 }' $REMOTE/../node0/meminfo)K"
	let_go
	echo 0 >"$CGROUPS"/tieremu/memory.swap.max
	refused 125 'may swap only 0 B more' paged --local 8M -- touch ran
	echo max >"$CGROUPS"/tieremu/memory.swap.max
	[[ ! -e ran && ! -e /dev/tieremu0 ]]
}

# bats test_tags=long
@test "an idle job costs a process that fills both tiers nothing" {
	hold paged --local 8M --pool 700M -- bash -c 'echo ready; read -r || true'
	park other in_cgroup / rewrite --size 1400M --passes 0 --stay
	(($(swapped_kib $PARKED) == 0))
	refused 125 'more of the local tier.*lower --local' paged --local 500M -- true
	let_go
	unpark other $PARKED
}

# bats test_tags=long
@test "when the remote tier runs out, the job that fills it goes, and not who needs it" {
	mkdir "$CGROUPS"/afar
	echo 1 >"$CGROUPS"/afar/cpuset.mems
	for confine in 'numactl --membind 1' 'in_cgroup afar'; do
		leave_remote 100
		park "${confine%% *}" paged --local 8M --out "result" -- rewrite --size 80M --passes 0 --stay
		($confine rewrite --size 80M --passes 0)
		status=0
		wait $PARKED || status=$?
		((status == 137))
		holds '.oom_kills > 0 and (.warnings | any(contains("was killed")))' result/run.json
		rm -r result
		echo 0 >$HUGE_PAGES
	done
	rmdir "$CGROUPS"/afar
	log=$(dmesg --read-clear)
	[[ $log == *'killed the paged job'* && ! $log =~ BUG|WARNING:\ CPU|Oops ]]
}

# bats test_tags=long
@test "page cache makes way for the pool, and where it is protected only the job suffers" {
	cache() { (in_cgroup cache numactl --membind 1 dd bs=4M count=30 of=/dev/null <&9); }
	modprobe null_blk gb=1
	mkdir "$CGROUPS"/cache
	exec 9</dev/nullb0
	leave_remote 140
	cache
	paged --local 8M -- rewrite --size 100M --passes 0
	between 1 70 $(($(<"$CGROUPS"/cache/memory.current) / MIB))

	echo 1 >/proc/sys/vm/drop_caches
	echo max >"$CGROUPS"/cache/memory.min
	mkfifo stay
	in_cgroup cache cat <>stay 3>&- 9<&- &
	cache
	run -137 paged --local 8M -- rewrite --size 100M --passes 0
	[[ $output == *'killed: the remote tier had no more for it'* ]]
	between 115 125 $(($(<"$CGROUPS"/cache/memory.current) / MIB))
	kill $!
	exec 9<&-
	eventually rmdir "$CGROUPS"/cache
	rmmod null_blk
	run ! grep Write-error <(dmesg)
	oom_kills_were_in_cgroups
}
