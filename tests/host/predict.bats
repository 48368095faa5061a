#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# predict on files and folders. The server's suites have it count a program.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; jq's variables

load common
load sysroot

# 20 s at 2 GHz. With the constants below, the stalls expose 20, 10 and 12% of that.
EVENTS=(cycles:40000000000 CYCLE_ACTIVITY.STALLS_L1D_MISS:12000000000 CYCLE_ACTIVITY.STALLS_L2_MISS:10000000000
	CYCLE_ACTIVITY.STALLS_L3_MISS:8000000000 EXE_ACTIVITY.BOUND_ON_STORES:4000000000 MEM_LOAD_RETIRED.L3_MISS:50000000)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	printf '[remote]\nconfig = 1\n[formula]\nstream_hidden = 60ns\nrange = 0.5..2\nload_range = 0.5..2\n' >cpu.ini
	{
		printf "\n Performance counter stats for './app':\n\n"
		for event in "${EVENTS[@]}"; do printf '%20s      %s      (66.67%%)\n' "${event#*:}" "${event%:*}"; done
		printf '\n      20.000000000 seconds time elapsed\n\n      19.000000000 seconds user\n       1.000000000 seconds sys\n'
	} >app.perf
}

predict() {
	tieremu predict --cpu cpu.ini --from 100ns --json "$@"
}

near() {
	holds "def near(\$truth): (. - \$truth | fabs) < 0.002; $1" "${@:2}"
}

profile() {
	mkdir -p out
	gojq -n '{schema: 1, wall_s: 10, machine: {native_latency_ns: 150}, stalls: {cycles: 2e10, load_stall_cycles: 8e9,
		store_stall_cycles: 0, lines: 1e8, user_s: 10, cpu_s: 10, local_latency_ns: 100, mean_latency_ns: 100,
		cpu: "skylake-sp"}}'" | ${1:-.}" >out/run.json
}

@test "a file gives the time ratio, its range and its three causes" {
	predict app.perf --latency 200ns | near '(.time_ratio | near(1.4176)) and (.low | near(1.2088)) and
		(.high | near(1.8353)) and (.causes | (.demand_loads | near(0.2)) and (.late_prefetches | near(0.1)) and
		(.stores | near(0.1176))) and .warnings == [] and .wall_s == 20'
	predict app.perf --latency +300ns | near '.time_ratio | near(2.2529)'
	predict app.perf --latency 100ns | holds '.time_ratio == 1'
	tieremu predict app.perf --cpu cpu.ini --from 100ns --latency 200ns | grep -F '1.42 (1.21 to 1.84) times as long'
}

@test "the target may be faster, or a tier" {
	predict app.perf --latency 50ns | near '(.time_ratio | near(0.7912)) and .low < .time_ratio and .time_ratio < .high and .high < 1'
	predict app.perf --tier cxl-direct | near '.latency_ns == 250 and (.time_ratio | near(1.6265)) and (.warnings[0] | test("bandwidth"))'
}

@test "time in which the program sleeps does not grow" {
	sed 's/20\.0*\( seconds time\)/80.0\1/' app.perf >idle.perf
	for event in "${EVENTS[@]}"; do echo "${event#*:},,${event%:*},1000,100.00,,"; done >counts
	{ cat counts && echo '20000.00,msec,task-clock,1000,100.00,0.250,CPUs utilized'; } >cells.perf
	{
		sed 's/^/20.000000000,/' cells.perf
		for time in 40 60 80; do sed -E "s/^[0-9.]+/$time.000000000,<not counted>/" cells.perf; done
	} >intervals.perf
	for file in idle cells intervals; do
		predict $file.perf --latency 200ns | near '(.time_ratio | near(1.1044)) and .warnings == []'
	done
	for file in cells intervals; do
		cat $file.perf $file.perf >twice.perf
		refused 1 '2 runs' predict twice.perf --latency 200ns
	done
}

@test "the same counts give the same answer however they were written or saved" {
	sed 's/$/\r/' app.perf >crlf.perf
	sed -E 's/([0-9])\.([0-9])/\1,\2/; :more; s/^( +[0-9]+)([0-9]{3})/\1.\2/; tmore' app.perf >german.perf
	{ echo 'step 1 of 2' && echo 17 && tr '[:upper:]' '[:lower:]' <app.perf; } >lower.perf
	for event in "${EVENTS[@]}"; do echo "${event#*:};;cpu/${event%:*}/;1000;100.00;;"; done >cells.perf
	echo '20000.00;msec;task-clock;1000;100.00;1.000;CPUs utilized' >>cells.perf
	for time in 10 20; do
		for event in "${EVENTS[@]}"; do echo "$time.000000000,$((${event#*:} / 2)),,${event%:*},1000,100.00,,"; done
		echo "$time.000000000,10000.00,msec,task-clock,1000,100.00,,"
	done >intervals.perf
	sed 's/^/step 5     /' intervals.perf >progress.perf
	sed -E 's/^([^;]*);([^;]*);([^;]*);[^;]*;[^;]*;([^;]*);(.*)/{"counter-value" : "\1", "unit" : "\2", "event" : "\3", "metric-value" : "\4", "metric-unit" : "\5"}/' \
		cells.perf >json.perf
	for file in crlf german lower cells intervals progress json; do
		predict $file.perf --latency 200ns | near '(.time_ratio | near(1.4176)) and .warnings == []'
	done
	predict - --latency 200ns <app.perf | near '.time_ratio | near(1.4176)'
	sed '1s/^/step 5/' cells.perf >glued.perf
	refused 1 'line 1: not a count' predict glued.perf --latency 200ns
	sed '1s/,,/ step 5,,/' intervals.perf >torn.perf
	predict torn.perf --latency 200ns | holds '.warnings[0] | test("line 1: not a count")'
}

@test "a file that lacks an event or did not count it is refused with the perf line that would do" {
	for event in "${EVENTS[@]:1}"; do
		grep -v "${event%:*}" app.perf >lacks.perf
		refused 1 "lacks ${event%:*}.*perf stat -e task-clock,cpu-cycles,.*STALLS_L3_MISS.*BOUND_ON_STORES" \
			predict lacks.perf --latency 200ns
	done
	sed 's/ 4000000000 / <not counted> /' app.perf >uncounted.perf
	refused 1 'BOUND_ON_STORES was not counted.*perf stat -e ' predict uncounted.perf --latency 200ns
	echo hello >other.perf
	refused 1 'no counts.*perf stat' predict other.perf --latency 200ns
	cat app.perf app.perf >twice.perf
	refused 1 '2 runs' predict twice.perf --latency 200ns
	sed 's/ 40000000000/ 400/' app.perf >odd.perf
	refused 1 'more stalls' predict odd.perf --latency 200ns
	refused 1 'absent.perf.*name a file' predict absent.perf --latency 200ns
}

@test "the events tell the CPU, and one that no data backs says so" {
	tieremu predict app.perf --from 100ns --latency 200ns --json | holds '.cpu == "skylake-sp" and .warnings == []'
	sed '/STALLS_L[23]\|L3_MISS/d; s/CYCLE_ACTIVITY.STALLS_L1D_MISS/ex_no_retire.load_not_complete/
		s/EXE_ACTIVITY.BOUND_ON_STORES/de_dis_dispatch_token_stalls1.store_queue_rsrc_stall/' app.perf >amd.perf
	tieremu predict amd.perf --from 100ns --latency 200ns --json |
		holds '.cpu == "zen4" and .time_ratio > 1.4 and .time_ratio < 1.6 and (.warnings[0] | test("no data"))'
}

@test "bad usage is refused before anything runs" {
	refused 2 'Add --from' tieremu predict app.perf --latency 200ns
	refused 2 'Add --latency' tieremu predict --from 90ns -- touch ran
	refused 2 'one of a perf file' tieremu predict app.perf --latency 200ns -- touch ran
	refused 2 'one of a perf file' tieremu predict --latency 200ns
	refused 2 'no latency of a load' predict app.perf --latency 0
	refused 2 'no latency of a load' predict app.perf --latency +1s
	refused 2 'no latency of a load' tieremu predict app.perf --from 1ns --latency 200ns
	refused 2 'paged tier' predict app.perf --tier ran
	refused 1 'neither a shipped CPU' predict app.perf --latency 200ns --cpu pentium
	single_node
	refused 1 'no PMU' tieremu predict --latency 200ns -- touch ran
	[[ ! -e ran ]]
}

@test "a profile gives the slowdown at each local share, by the order of its objects" {
	profile
	tieremu predict out --cpu cpu.ini --latency +150ns --json |
		near '.points | map(.local_share) == [0, 0.25, 0.5, 0.75] and all(.latency_ns == 300) and
			all(.time_ratio - 0.8 * (1 - .local_share) | near(1))'
	profile '.objects = [{first_s: 1, access_share: 0.9}, {first_s: 0, access_share: 0.1} |
		. + {peak_bytes: 1e9, lifetime_s: 9, allocations: 1}]'
	tieremu predict out --cpu cpu.ini --latency 300ns --json |
		near '.points | map(.remote_access_share * 100 | round) == [100, 95, 90, 45] and (.[2].time_ratio | near(1.72))'
	tieremu predict out --json | holds '.points | map(.latency_ns) | unique == [200, 300, 400, 600]'
	tieremu predict out | grep -E '^ +600 ns( +[0-9.]+ \([0-9.]+ to [0-9.]+\)){4}$'
}

@test "an object takes as much of the cap as was ever touched of it" {
	profile '.objects = [{first_s: 0, access_share: 0, peak_bytes: 9e9, touched_bytes: 1e9, local_bytes: 1e8, remote_share: 0},
		{first_s: 1, access_share: 1, peak_bytes: 1e9} | . + {lifetime_s: 9, allocations: 1}]'
	tieremu predict out --latency 300ns --json | holds '.points | map(.remote_access_share) == [1, 1, 1, 0.5]'
}

@test "the heat sensor's time is no part of the program's" {
	profile '.overhead_ns = 2e9 | .wall_s += 2 | .stalls |= (.user_s += 2 | .cpu_s += 2 | .lines = 1.6e9 | .load_stall_cycles = 0)'
	tieremu predict out --latency 1us --json | near '.points[0].time_ratio | near(5)'
}

@test "a profile that had remote memory may predict less time than it took" {
	profile '.stalls |= (.mean_latency_ns = 200 | .load_stall_cycles = 1e10)'
	tieremu predict out --cpu cpu.ini --latency 300ns --json | near '.points | all(.time_ratio - 2 / 3 * (1 - .local_share) | near(1))'
}

@test "stalls before the footprint reaches the cap stay local, and an object comes after the memory before it" {
	shares() {
		profile ".stalls.growth = ($1 | map({time_s: .[0], peak_bytes: (.[1] * 1e9), stall_cycles: .[2]})) | ${2:-.}"
		tieremu predict out --latency 300ns --json | gojq -c '.points | map(.remote_access_share * 100 | round)'
	}
	shares '[[0.1, 4, 0], [10, 4, 100]]' | holds '. == [100, 75, 50, 25]'
	shares '[[1, 1, 0], [8, 1, 80], [8.1, 4, 80], [10, 4, 100]]' | holds '. == [100, 15, 10, 5]'
	# Growing evenly, with a part x local: 1 - x + x ln x.
	shares '[[10, 4, 100]]' | holds '. == [100, 40, 15, 3]'
	shares '[[1, 2, null], [5, 2, 0], [6, 4, 10], [10, 4, 100]]' \
		'.objects = [{first_s: 5, access_share: 0.6, peak_bytes: 2e9, lifetime_s: 5, allocations: 1}]' |
		holds '. == [100, 80, 60, 30]'
	gojq '.stalls.cache_bytes = 2e9' out/run.json >cached && mv cached out/run.json
	tieremu predict out --latency 300ns --json | holds '.points | map(.remote_access_share) == [1, 1, 1, 0.5]'
}

@test "a stream that never stalls is held to its lines in flight, and to the tier's bandwidth" {
	profile '.stalls |= (.load_stall_cycles = 0 | .lines = 1.6e9)'
	tieremu predict out --latency 1us --json | near '.points[0] | (.time_ratio | near(5)) and (.causes.late_prefetches | near(4))'
	printf 'latency = 100ns\nbandwidth = 5.12GB/s\n' >narrow.ini
	tieremu predict out --tier narrow.ini --json | near '.points | (.[0].time_ratio | near(2)) and (.[3].time_ratio | near(1))'
}

@test "a tier that is slower with writes needs the mix, but only of a program that fills it" {
	profile '.stalls |= (.load_stall_cycles = 0 | .lines = 1.6e9)'
	printf 'latency = 100ns\nbandwidth = 5.12GB/s\npeaks = 50%%:5.12GB/s\n' >narrow.ini
	refused 1 '2.00 times as long if it only reads, and 4.00' tieremu predict out --tier narrow.ini
	tieremu predict out --tier narrow.ini --reads 1:1 --json | near '.points[0].time_ratio | near(4)'
	tieremu predict out --tier narrow.ini --reads 100% --json | near '.points[0].time_ratio | near(2)'
	printf 'latency = 100ns\nbandwidth = 30GB/s\npeaks = 50%%:30GB/s\n' >wide.ini
	tieremu predict out --tier wide.ini --json | near '.points[0].time_ratio | near(1)'
}

@test "a folder with no stalls, or damaged ones, is refused" {
	profile '.stalls = null | .profile.left_out.stalls = "there is no PMU"'
	refused 1 'out: there is no PMU' tieremu predict out
	profile 'del(.stalls)'
	refused 1 'no stalls; make a profile' tieremu predict out
	for damage in '.stalls.cycles = "many"' '.stalls.user_s = -1' '.stalls.mean_latency_ns = 0' 'del(.wall_s)'; do
		profile "$damage"
		refused 1 'damaged' tieremu predict out
	done
	refused 2 'leave out --from' tieremu predict out --from 90ns
	refused 1 'no result' tieremu predict .
}
