#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# lbench and scripts/interfere. Rates are asked far below what any machine reaches.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # bats sets stderr, and runs each test in a subshell

load common

# One real calibration, which tests copy and edit.
setup_file() {
	lbench calibrate --link none --size 4M --calibration "$BATS_FILE_TMPDIR/measured.json" \
		>"$BATS_FILE_TMPDIR/printed"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	MEASURED=$BATS_FILE_TMPDIR/measured.json
	mapfile -t CPUS < <(jq '.cpus[]' "$MEASURED")
	NODE=$(jq '.nodes[0]' "$MEASURED")
	SMALL=(--size 4M --link none --calibration saved.json)
}

teardown() {
	[[ -z ${injector-} ]] || kill -KILL "$injector"
}

# saved_peak BYTES_PER_S [FILTER]: a calibration that fits this machine, until FILTER edits it.
saved_peak() {
	jq "(.peak_bytes_per_s, .thread_bytes_per_s) = $1 | .mid_bytes_per_s = $1 / 2 | .busy = false | ${2:-.}" \
		"$MEASURED" >saved.json
}

# start CMD...: returns once it is ready, and has closed the descriptor.
start() {
	rm -f ready && mkfifo ready
	"$@" --json --ready-fd 7 >out.json 2>errors 7>ready 3>&- &
	injector=$!
	[[ $(timeout 30 wc -c <ready) == 1 ]]
}

# stop SIGNAL: has the injector's status.
stop() {
	local pid=$injector

	injector=
	kill "-$1" "$pid"
	wait "$pid"
}

worker_cpus() {
	local task

	for task in "/proc/$injector/task/"*; do
		[[ ${task##*/} == "$injector" ]] || awk '/^Cpus_allowed_list/ { print $2 }' "$task/status"
	done | sort -n | xargs
}

# A machine with the module loaded: node 90 has the last CPU, and a real node is remote.
# With both PATH and the root replaced, the machine's own collectors cannot be found.
made_up_machine() {
	local system=machine/sys/devices/system config=machine/sys/kernel/config/tieremu cpu

	cp -r "$BATS_TEST_DIRNAME/standins" bin
	mkdir -p state machine/proc $config $system/node/node{90,"$NODE"}
	echo 90 >$config/local_nodes
	echo "$NODE" >$config/remote_nodes
	echo "$NODE,90" >$system/node/has_memory
	echo "${CPUS[-1]}" >$system/node/node90/cpulist
	printf 'Node 0 MemTotal: 262144 kB\nNode 0 MemFree: 131072 kB\n' >"$system/node/node$NODE/meminfo"
	for cpu in "${CPUS[-1]}" 900; do
		mkdir -p "$system/cpu/cpu$cpu/topology"
		echo $((cpu == 900)) >"$system/cpu/cpu$cpu/topology/physical_package_id"
		printf 'processor\t: %d\nphysical id\t: %d\n\n' "$cpu" $((cpu == 900)) >>machine/proc/cpuinfo
	done
	mkdir -p machine/sys/bus/event_source/devices/uncore_upi_0
	echo "${CPUS[-1]},900" >machine/sys/bus/event_source/devices/uncore_upi_0/cpumask
	ISOLATED=(env "PATH=$PWD/bin" "TIEREMU_SYSROOT=$PWD/machine" "STANDIN_STATE=$PWD/state"
		"$ROOT/build/bin/lbench")
}

# The stand-ins' counts are steady. This makes them 10 times as high at the peak, then 4 times.
counters_follow_the_traffic() {
	echo '[[ $* == *--help* ]] || { [[ -e $state/peak ]] && gain=4 || gain=10; : >"$state/peak"; }' \
		>>bin/common.bash
	sed -i 's/live=1/live=$gain/' bin/common.bash
}

@test "constant work moves 16 bytes an element in each iteration" {
	lbench --size 8M --iterations 5 --threads 3 --flops 7 --kernel baseline --json >out.json
	holds '.bytes == 5 * 1048576 * 16 and .threads == 3 and .flops == 7' out.json
	holds '.kernel == "baseline" and (.bytes_per_s * .wall_s / .bytes - 1 | fabs) < 1e-6' out.json
}

@test "the loop is the one asked for, or is chosen once each has had its turns" {
	lbench --size 8M --iterations 1 --loop ahead --json | holds '.loop == "ahead"'
	lbench --size 8M --iterations 35 --json | holds '.loop == null and .bytes == 35 * 1048576 * 16'
	lbench --size 8M --iterations 36 --json | holds '.loop | test("^(plain|ahead|streams|narrow)$")'
}

@test "--rate holds the rate of all threads together, for the duration" {
	lbench --size 4M --threads 2 --rate 50MB/s --duration 1s --json |
		holds '.wall_s >= 1 and .wall_s < 1.5 and .bytes_per_s > 40e6 and .bytes_per_s < 50.1e6'
}

@test "when it is ready, the array lies on its node and each thread on its CPU" {
	start lbench --size 24M --node "$NODE" --cpus "${CPUS[0]},${CPUS[-1]}" --duration 0 --rate 1MB/s
	[[ $(worker_cpus) == "$(printf '%s\n' "${CPUS[0]}" "${CPUS[-1]}" | uniq | xargs)" ]]
	awk -v node="N$NODE" '{ for (i = 1; i <= NF; i++) if (split($i, f, "=") && f[1] == node) print f[2] }' \
		"/proc/$injector/numa_maps" | jq -s . | holds 'max >= 6144 and max < 6400'
	stop TERM
	holds '.bytes > 0' out.json
}

@test "a signal ends even the slowest pace at once, with figures and status 0" {
	for signal in INT TERM; do
		start lbench --size 1M --duration 0 --rate 1B/s
		stop $signal
		holds '.bytes == 65536 and .wall_s < 5' out.json
	done
}

@test "under nohup it outlives a hang-up" {
	start nohup lbench --size 1M --duration 0 --rate 1MB/s
	kill -HUP "$injector"
	sleep 0.3
	stop TERM
	holds '.wall_s >= 0.3 and .wall_s < 5' out.json
}

@test "constant work that a signal cuts short gives no figures" {
	start lbench --size 1M --iterations 1000 --rate 1MB/s
	stop TERM || status=$?
	[[ $status -eq 1 && ! -s out.json && $(<errors) == *"before the last of --iterations"* ]]
}

@test "with the module loaded, it runs from the local tier to an eighth of the remote one" {
	made_up_machine
	"${ISOLATED[@]}" --iterations 1 --json |
		holds ".cpus == [${CPUS[-1]}] and .nodes == [$NODE] and .size_bytes == 32 * 1048576"
	refused 1 'room for 112.0 MiB, not 200.0 MiB; give a smaller --size' "${ISOLATED[@]}" --size 200M
}

@test "calibrate says that it used its own bytes, and why" {
	holds '.link == "none" and .peak_link_bytes_per_s == null and .peak_bytes_per_s > 0' "$MEASURED"
	grep "Basis: lbench's own bytes" "$BATS_FILE_TMPDIR/printed"
	grep "Why: .*--link none" "$BATS_FILE_TMPDIR/printed"
}

@test "calibrate takes the curve from each kind of counter" {
	made_up_machine
	counters_follow_the_traffic
	for case in 'auto perf peak_link_bytes_per_s 9600e6' 'pcm pcm peak_link_bytes_per_s 9600e6' \
		'pcm-numa pcm-numa peak_remote_accesses_per_s 10e6'; do
		read -r asked tool key peak <<<"$case"
		rm -f state/peak
		"${ISOLATED[@]}" calibrate --link "$asked" --calibration saved.json --json >out.json
		cmp out.json saved.json
		holds ".link == \"$tool\" and (.loi_basis | contains(\"from $tool,\"))" out.json
		holds "(.$key / $peak - 1 | fabs) < 0.01 and (.mid_loi - 40 | fabs) < 0.5" out.json
	done
}

@test "counters that ignore the traffic are not believed" {
	made_up_machine
	"${ISOLATED[@]}" calibrate --calibration saved.json --json |
		holds '.link == "none" and .mid_loi == 50 and (.reason | test("perf did not follow"))'
}

@test "calibrate refuses when the counters named are missing, and --loi goes on without them" {
	made_up_machine
	rm bin/*
	refused 1 'no link counters.*--link none' "${ISOLATED[@]}" calibrate --link pcm --calibration saved.json
	[[ ! -e saved.json ]]
	"${ISOLATED[@]}" --loi 1 --duration 10ms --calibration saved.json --json |
		holds '.loi_basis | test("own bytes")'
}

@test "--loi holds its share of the saved peak" {
	saved_peak 100e6
	start lbench "${SMALL[@]}" --loi 30 --cpus "${CPUS[-1]}" --duration 0
	sleep 1
	stop TERM
	holds '.loi_asked == 30 and .loi_achieved > 24 and .loi_achieved < 30.2' out.json
	holds '(.bytes_per_s / 1e6 - .loi_achieved | fabs) < 0.01' out.json
	holds '.loi_basis | test("own bytes, 100.0 MB/s")' out.json
}

@test "a range of --loi holds the level of its seed, and names a seed that it chose" {
	saved_peak 100e6
	level() { lbench "${SMALL[@]}" --loi 10..50 --duration 100ms --json "$@"; }
	level >first.json
	holds '.loi_range | .low == 10 and .high == 50 and .period_s == 60' first.json
	level --seed "$(jq .loi_range.seed first.json)" | holds ".loi_asked == $(jq .loi_asked first.json)"
	level --seed 7 | holds '.loi_asked == 25.6 and .asked_bytes_per_s == 25.6e6 and .bytes > 0'
}

@test "a range of --loi moves on each period, until a signal" {
	saved_peak 100e6
	# This seed begins at 1.3, and its mean is above 20 from the second period on.
	start lbench "${SMALL[@]}" --loi 0..50 --loi-period 100ms --seed 21 --duration 0
	sleep 1
	stop TERM
	holds '.loi_asked > 10 and .loi_asked < 50 and
		.loi_achieved > .loi_asked / 2 and .loi_achieved < .loi_asked + 2' out.json
	lbench "${SMALL[@]}" --loi 0..50 --seed 7 --duration 10ms | grep 'seed 7 drew a level from 0 to 50 every'
}

@test "a level that the CPUs cannot reach shows in what was achieved" {
	saved_peak 1e14
	lbench "${SMALL[@]}" --loi 90 --cpus "${CPUS[0]}" --duration 100ms --json |
		holds '.loi_asked == 90 and .loi_achieved < 5 and .bytes_per_s > 0'
	lbench "${SMALL[@]}" --loi 90 --duration 100ms | grep 'short of .* give more --cpus'
}

@test "--loi replaces a calibration for other nodes, and makes the peak on every near CPU" {
	saved_peak 1000 '.nodes = [77]'
	taskset -c "${CPUS[0]}" lbench "${SMALL[@]}" --loi 10 --cpus "${CPUS[0]}" --duration 10ms --json |
		holds ".cpus == [${CPUS[0]}] and .asked_bytes_per_s > 1000"
	holds ".nodes == [$NODE] and (.cpus | length) >= ${#CPUS[@]}" saved.json
}

@test "a calibration beside other work is marked, and --loi makes another" {
	made_up_machine
	# Each read gives a later count, of far more CPU time than has passed.
	mkfifo machine/proc/stat
	for ticks in 0 10000000; do echo "cpu $ticks 0 0" >machine/proc/stat && sleep 1; done 3>&- &
	run -0 "${ISOLATED[@]}" calibrate "${SMALL[@]}"
	[[ $output == *'others were using the machine'* ]]
	holds '.busy' saved.json

	rm machine/proc/stat && echo 'cpu 0 0 0' >machine/proc/stat
	"${ISOLATED[@]}" --loi 1 --duration 100ms "${SMALL[@]}"
	holds '.busy == false' saved.json
}

@test "--loi goes on when it cannot save its calibration" {
	run --separate-stderr lbench "${SMALL[@]}" --calibration no/such/file --loi 1 --duration 10ms --json
	[[ $status -eq 0 && $stderr == *"warning: the calibration is not saved"* ]]
	holds '.bytes > 0' <<<"$output"
}

@test "a signal during calibration saves nothing, and the figures are null with a reason" {
	timeout --preserve-status 0.7 lbench "${SMALL[@]}" --loi 30 --json --ready-fd 7 7>ready |
		holds '.loi_achieved == null and .bytes_per_s == null and (.reason | test("signal"))'
	[[ ! -e saved.json && ! -s ready ]]
}

@test "--loi 0 idles, with no threads and no calibration" {
	start lbench "${SMALL[@]}" --loi 0 --duration 0
	[[ -z $(worker_cpus) ]]
	stop TERM
	holds '.loi_asked == 0 and .loi_achieved == 0 and .bytes_per_s == 0' out.json
	[[ ! -e saved.json ]]
}

@test "a file that is not a calibration is left alone" {
	echo '{"thesis": 1}' >saved.json
	refused 1 'saved.json is not a calibration; remove it' lbench calibrate "${SMALL[@]}"
	refused 1 'saved.json is not a calibration; remove it' lbench --loi 10 "${SMALL[@]}"
	holds '.thesis == 1' saved.json
	mkfifo pipe
	refused 1 'pipe is not a calibration' lbench calibrate "${SMALL[@]}" --calibration pipe
}

@test "bad usage gets one line and status 2" {
	refused 2 'has no unit' lbench --size 1000
	refused 2 'too small; give at least 32' lbench --size 0
	refused 2 'has no unit' lbench --duration 10
	refused 2 'from 0% to 100%' lbench --loi 150
	refused 2 'from 1 to' lbench --threads 0
	refused 2 'from 1 to 1024' lbench --flops 2000
	refused 2 'not a choice' lbench --kernel neon
	refused 2 'give one of them' lbench --duration 1s --iterations 1
	refused 2 'give one of them' lbench "${SMALL[@]}" --rate 1GB/s --loi 10
	refused 2 'moves nothing' lbench --rate 0
	refused 2 'never finish' lbench --loi 0 --iterations 1
	refused 2 'no constant work' lbench --loi 0..50 --iterations 1
	refused 2 'give a range' lbench --loi 10 --seed 1
	refused 2 'is no meter' lbench --meter-fd 7 7</dev/null
	refused 2 'not open for writing' lbench --ready-fd 77
	refused 2 'not open for writing' lbench --ready-fd 7 7</dev/null
	refused 2 "unexpected argument 'calibrat'" lbench calibrat
}

@test "what the machine cannot give gets one line and status 1" {
	refused 1 'node 999 is absent or has no memory; give --node from' lbench --node 999
	refused 1 'CPU 8000 is absent.*give --cpus from' lbench --cpus "${CPUS[0]},8000"
	refused 1 'give a smaller --size' lbench --size 900T
	refused 1 'give a larger --size' lbench --size 32K --threads 2
	refused 1 'cannot write in no/such' lbench calibrate "${SMALL[@]}" --calibration no/such/file
	refused 1 'cannot write the figures' bash -c 'lbench --size 1M --iterations 1 >/dev/full'
}

@test "interfere holds a level until it is signalled" {
	saved_peak 100e6
	start "$ROOT/scripts/interfere" 20 "${SMALL[@]}"
	stop TERM
	holds '.loi_asked == 20 and .asked_bytes_per_s == 20e6' out.json
	refused 2 'usage: interfere LOI' "$ROOT/scripts/interfere"
}
