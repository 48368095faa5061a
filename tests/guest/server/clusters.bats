# SPDX-License-Identifier: MIT
# The server with two nodes to a socket: sub-NUMA clustering, or NPS2. Nodes 0 and 1 are local.
# shellcheck disable=SC2016 # jq's variables
load server

# QEMU gives an AMD socket one L3, and the kernel warns at boot that two nodes share it. The taint
# of that stays, so only the log can tell of later trouble.
if [[ $CPU == zen* ]]; then
	setup_file() {
		dmesg --read-clear | grep -c 'WARNING: CPU' | grep -x 1
	}

	kernel_log_is_clean() {
		[[ ! $(dmesg --read-clear) =~ BUG|WARNING:\ CPU|Oops|Call\ Trace ]]
	}
fi

teardown() {
	tieremu down --force && kernel_log_is_clean
}

up() {
	tieremu up --thp never --native-latency "${FAR_NS}ns" --json "$@"
}

# chase NODE FLAG...: 100,000 loads by CPU 0, of which seven in eight miss.
chase() {
	tieremu "${@:2}" --json -- serverctl count truth numactl -C 0 -m "$1" tieremu-chase --size 8M --steps 100000 2>result
}

@test "the socket's other node is neither delayed nor called remote, and the far socket is" {
	local sensor=pagetable
	[[ $CPU != sapphire-rapids ]] || sensor=pmu
	up | holds ".local_nodes == [0, 1] and .sensor == \"$sensor\""
	chase 1 run --latency +5us
	holds '.user | .loads_from_sibling > 80000 and .loads_from_far < 5000' truth
	holds '.remote_accesses < 5000 and .owed_ns < 5000 * 5000' result
	chase 2 run --latency +5us
	holds '.owed_ns / 5000 | . > 50000 and . < 200000' result
}

@test "a profile counts the socket's other node as local" {
	local source=module percent=50
	[[ $CPU != sapphire-rapids ]] || source=perf_event percent=10
	up
	tieremu profile --link none --modes traffic --out a -- serverctl count truth \
		numactl -C 0 -i 1,2 tieremu-chase --size 8M --steps 400000
	agree ". as [{traffic: \$traffic}, {user: \$true}] | \$traffic | .source == \"$source\" and
		(.remote_access_ratio | . > 0.4 and . < 0.6) and
		(.local_bytes / 64 | within($percent; \$true | .loads_from_sibling + .stores_from_sibling))" a/run.json truth
}

@test "with one node as the local tier, the counters are kept" {
	up --local-node 0 | holds '.sensor == "pmu"'
	chase 2 run --latency +1us
	misses_are_sensed result truth
}

@test "up finds out by trial what a file does not say of its events" {
	grep -v '^separates' "$ROOT/configs/cpus/$CPU.ini" >mine.ini
	if [[ $CPU == sapphire-rapids ]]; then
		up --pmu mine.ini | holds '.sensor == "pmu"'
	else
		refused 1 'took [0-9]+ of [0-9]+ loads from the local node 1 for remote' up --pmu mine.ini --sensor pmu
	fi
}
