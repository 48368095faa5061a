# SPDX-License-Identifier: MIT
# A machine that was booted as 'doctor' says for --policy kernel. Its remote tier is all movable.
load dual/up

setup_file() {
	[[ $(</sys/devices/system/node/has_memory) == 0 ]]
	tieremu doctor --json | holds '.ready and .checks.tiering.verdict == "ok"'
	tieremu up --thp never
	# The kernel's scans would back off to one a minute. `make bench` has the time with that.
	echo 1000 >/sys/kernel/debug/sched/numa_balancing/scan_period_max_ms
}

PATIENT=(--until-local --time $((60 * SLOWNESS))s)

@test "up has made the second socket a lower tier" {
	[[ $(cat /sys/devices/virtual/memory_tiering/memory_tier{4,22}/nodelist | xargs) == '0 1' ]]
	[[ $(cat /sys/devices/system/node/node1/memory[0-9]*/valid_zones | sort -u) == Movable ]]
}

@test "the kernel promotes a hot array that was touched last, within the cap, and all is put back" {
	machine_state >before
	tieremu run --local 150M --policy kernel --out a --link none -- \
		hot_set --mib 300 "${PATIENT[@]}" 236-300 0-64 >parts
	gojq -s . parts | holds 'all(.share >= 0.9 and .most_local_mib > 135 and .most_local_mib < 153) and .[1].first_share < 0.5'
	holds ".cap_held and (.peak_local_bytes / $MIB | . > 142.5 and . < 153) and
		.settings.policy == \"kernel\" and .promoted_bytes > 25 * $MIB and .demoted_bytes > 25 * $MIB" a/run.json
	machine_state | diff before -
}

@test "the next run is by first touch again" {
	tieremu run --local 100M -- hot_set --mib 200 --time 3s 160-200 | holds '.share == 0'
}

@test "a job under the kernel's policy has the node to itself, and its cap stays" {
	hold tieremu run --name first --local 200M --policy kernel -- pages --size 8M --stay
	refused 125 "node to itself, and 'first'" tieremu run --local 200M -- true
	refused 1 'waste is the cap' tieremu waste off
	refused 1 'is fixed' tieremu set first --local 300M
	[[ $(</proc/sys/kernel/numa_balancing) == 2 ]]
	let_go
	hold tieremu run --name first -- pages --size 8M --stay
	refused 125 "node to itself, and 'first'" tieremu run --local 200M --policy kernel -- true
	let_go
	tieremu run --local 200M --policy kernel --bandwidth 1GB/s --loi 10 -- true
}

@test "paged mode works on movable memory, which stays online meanwhile" {
	tieremu run --mode paged --local 60M --json -- hot_set --mib 120 --time 1s 0-120 2>result
	holds ".peak_remote_bytes > 55 * $MIB and .peak_remote_bytes < 130 * $MIB and .swap_in_bytes > 0" result
	block=$(compgen -G '/sys/devices/system/node/node1/memory[0-9]*' | head -n 1)
	hold tieremu run --mode paged --local 60M -- pages --size 120M --stay
	run ! bash -c "echo offline >$block/state"
	[[ $output == *busy ]]
	let_go
	echo offline >"$block/state"
	echo online_movable >"$block/state"
}

@test "down leaves the memory online, and the next up can still promote" {
	tieremu down
	[[ $(cat /sys/devices/system/{node/has_memory,cpu/online} | xargs) == '0-1 0-3' ]]
	tieremu up --thp never
	tieremu run --local 150M --policy kernel -- hot_set --mib 300 "${PATIENT[@]}" 236-300 0-64 | gojq -s . |
		holds 'all(.share >= 0.9)'
}
