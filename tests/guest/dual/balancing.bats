# SPDX-License-Identifier: MIT
# The kernel's NUMA balancing, which the guest has on.
# shellcheck disable=SC2030,SC2031 # bats runs each test in a subshell
export BALANCING=auto
load up

migrated_mib() {
	awk '$1 == "numa_pages_migrated" { print int($2 / 256) }' /proc/vmstat
}

has_migrated() {
	(($(migrated_mib) >= $1))
}

is_filled() {
	[[ -d $CONFIG/jobs/app ]] && (($(counter app remote_bytes) >= 23 * MIB))
}

@test "balancing passes over a job, and still brings home the pages of others" {
	[[ $(</proc/sys/kernel/numa_balancing) == 1 ]]
	tieremu run --name app --local 8M -- tieremu-chase --size 32M --duration 10min 3>&- &
	job=$!
	eventually is_filled
	before=$(migrated_mib)
	tieremu-chase --size 32M --duration 10min 3>&- &
	is_sent_away() { migratepages $! 0 1 && has_migrated $((before + 28)); }
	eventually is_sent_away
	kill $!
	between $((7 * MIB)) $((17 * MIB / 2)) "$(counter app local_bytes)"

	kill $job
	wait $job || true
}

# bats test_tags=both-kernels,long
@test "attach moves the pages that balancing had marked" {
	marked_mib() { awk '$1 == "numa_pte_updates" { print int($2 / 256) }' /proc/vmstat; }
	is_marked() { (($(marked_mib) >= before + 32)); }
	before=$(marked_mib)
	mkdir "$CGROUPS/app"
	# The local pages of a process with one thread are not marked.
	(echo 0 >"$CGROUPS/app/cgroup.procs" && exec python3 -c 'if True:
		import threading, time
		idle = bytearray(b"x") * (32 << 20)
		threading.Thread(target=time.sleep, args=(600,)).start()
		while True: pass') 3>&- &
	eventually is_marked
	tieremu attach --name app --cgroup /app --local 8M
	between $((6 * MIB)) $((17 * MIB / 2)) "$(counter app local_bytes)"
	tieremu detach app
	kill $!
	wait $! || true
	rmdir "$CGROUPS/app"
}

# bats test_tags=long
@test "balance_jobs lets it pass the cap, and otherwise waste stops it for all" {
	tieremu waste --leave 300M
	[[ $(</proc/sys/kernel/numa_balancing) == 0 ]]
	tieremu waste off
	[[ $(</proc/sys/kernel/numa_balancing) == 1 ]]

	echo 1 >"$CONFIG"/balance_jobs
	tieremu run --name a --local 8M --out a --link none -- tieremu-chase --size 32M --duration 10min 3>&- &
	# Others' pages come home too, now that waste is off.
	has_passed() { bytes=$(counter a local_bytes) && ((bytes >= 24 * MIB)); }
	eventually has_passed
	kill $!
	wait $! || true
	echo 0 >"$CONFIG"/balance_jobs
	holds '.cap_held == false and .machine.balances_jobs' a/run.json
}
