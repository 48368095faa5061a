# SPDX-License-Identifier: MIT
# A local node that is full of someone else's page cache.
load up

local_mib() {
	awk -v key="$1:" '$3 == key { print int($4 / 1024) }' /sys/devices/system/node/node0/meminfo
}

# fill MIB: the cache of a disk lasts for as long as it is open.
fill() {
	exec 9</dev/nullb0
	dd bs=4M count=$(($1 / 4)) of=/dev/null status=none <&9
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	modprobe null_blk gb=2
}

teardown() {
	exec 9<&-
	swapoff --all
	modprobe -r null_blk brd
	kernel_log_is_clean
}

# bats test_tags=both-kernels,long
@test "an idle job evicts nothing, and a busy one only what it needs, and swaps nothing itself" {
	modprobe brd rd_nr=1 rd_size=65536
	mkswap -q /dev/ram0 && swapon /dev/ram0
	tracing=/sys/kernel/tracing
	mountpoint -q $tracing || mount -t tracefs tracefs $tracing
	mkdir $tracing/instances/room
	echo 1 >$tracing/instances/room/events/vmscan/mm_vmscan_write_folio/enable
	hold pages --size 32M --stay
	fill 500
	cache=$(local_mib FilePages)
	tieremu run --local 800M -- sleep 1
	between $((cache - 4)) $((cache + 16)) "$(local_mib FilePages)"

	free=$(local_mib MemFree)
	listed=$(sed -n 's/^local_listed_bytes //p' "$CONFIG"/stats)
	tieremu run --local 800M -- pages --size $((free + 100))M --way threads | local_between $((free + 99)) $((free + 100))
	boost=$(awk '$1 == "boost" { pages += $2 } END { print int(pages / 256) }' /proc/zoneinfo)
	between $((90 - listed / MIB)) $((190 + boost)) $((cache - $(local_mib FilePages)))
	# Others' allocations wake kswapd, which swaps a few pages if evicted cache is read again.
	[[ -z $(awk '!/^#/ && $1 !~ /^kswapd/' $tracing/instances/room/trace) ]]
	rmdir $tracing/instances/room
	between 0 256 "$(awk '/ram0/ { print $4 }' /proc/swaps)"
	ask | local_between 31 32
	let_go
}

# bats test_tags=long,unchecked
@test "a job does not spill while its evictions have left the watermarks boosted" {
	reserve=$(</proc/sys/vm/min_free_kbytes)
	echo 45056 >/proc/sys/vm/min_free_kbytes
	for round in {1..16}; do
		fill 500
		# Slab among the cache makes the job's pages fall back to its blocks, which is what boosts.
		touch "$round-"{1..3000}
		size=$(($(local_mib MemFree) + 100))
		tieremu run --local 800M -- pages --size ${size}M --way threads | local_between $((size - 1)) $size
		grep -w boost /proc/zoneinfo
		exec 9<&-
	done
	echo "$reserve" >/proc/sys/vm/min_free_kbytes
}

# bats test_tags=long
@test "where the cache is protected, a job spills and nobody is killed" {
	mkdir "$CGROUPS/protected"
	echo max >"$CGROUPS/protected/memory.min"
	exec 9</dev/nullb0
	(echo $BASHPID >"$CGROUPS/protected/cgroup.procs" && dd bs=4M count=150 of=/dev/null status=none <&9 && exec sleep 600) 3>&- &
	has_cache() { (($(local_mib FilePages) > 600)); }
	eventually has_cache
	tieremu run --local 800M --out a -- pages --size 500M >report
	has_cache
	holds '.cap_held == false and (.reasons.cap_held | test("although no cap"))' a/run.json
	kill $!
	wait $! || true
	rmdir "$CGROUPS/protected"
	holds '.local_mib > 50 and .remote_mib > 50' report
	[[ $(dmesg) != *'Killed process'* ]]
}
