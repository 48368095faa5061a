# SPDX-License-Identifier: MIT
# The pmu sensor, with hardware breakpoints and the CPU clock as its events.
load up

REMOTE='remote 5 0 10000000 8 2'

events() {
	printf '%s\n' "$@" >events
	cat events >"$CONFIG/pmu_events"
}

teardown() {
	[[ ! -d $CONFIG ]] || echo >"$CONFIG/pmu_events"
	kernel_log_is_clean
}

# bats test_tags=both-kernels
@test "each event of a job's threads is counted and charged, and none of a neighbour's on its CPU" {
	events "$REMOTE" 'lines 5 0 10000040 8 2'
	taskset -c 0 pokes 3000 0 &
	tieremu run --cpus 0 --latency +20us --json -- sh -c 'pokes 1000 3000 & pokes 1234 3702; wait' 2>result
	wait
	# QEMU may report the second breakpoint again along with the first.
	holds '.sensor == "pmu" and .basis.remote_accesses == "counted" and .remote_accesses == 2234 and
		.owed_ns == 2234 * 20000 and (.link_bytes / 64 | . >= 6702 and . <= 6702 + 2234)' result
}

@test "counters come back with a CPU, and their events cannot change under a job" {
	events "$REMOTE"
	hold tieremu run --name app --latency +1us -- sh -c \
		'echo; read -r _; taskset -c 1 pokes 500 0; read -r _; true'
	run ! events "$REMOTE"
	for online in 0 1; do echo $online >/sys/devices/system/cpu/cpu1/online; done
	ask
	[[ $(counter app remote_accesses) == 500 ]]
	let_go
}

# A CPU has four breakpoints, and a job that has taken them leaves none for the next.
@test "a job takes the counters of its own CPUs alone, and follows them when they change" {
	try_on() { perf stat -C "$1" -e mem:0x20000000:w true; }
	events "$REMOTE" 'local 5 0 10000040 8 2' 'lines 5 0 10000080 8 2' 'local_lines 5 0 100000c0 8 2'
	hold tieremu run --name app --cpus 0 --latency +1us -- sh -c 'echo; read -r _; true'
	run ! try_on 0
	try_on 1
	tieremu set app --cpus 0-1
	run ! try_on 1
	let_go
	try_on 0
}

@test "where a counter cannot be had, page tables stand in, and the result says so" {
	events 'remote 4 2d3 0 0 0'
	tieremu run --local 0 --latency +300ns --json -- tieremu-chase --size 128M --steps 2000000 2>result
	holds '.basis.remote_accesses == "estimated" and .remote_accesses > 1600000 and .remote_accesses < 2300000 and
		(.warnings | any(test("counters were off")))' result
}

@test "bad events are refused" {
	for bad in 'local 4 1 0 0 0' 'remote 4 1' 'remote 1 2 0 0 0' 'other 4 1 0 0 0' "$REMOTE 1" \
		"$REMOTE"$'\n'"$REMOTE" "$REMOTE"$'\nstall 4 1 0 0 0'; do
		run ! events "$bad"
	done
	refused 125 'no events.*pagetable' tieremu run --sensor pmu -- true
}

# bats test_tags=long
@test "up keeps events that count, and falls back from one that stays at zero" {
	tieremu down
	# The guest has no NMI watchdog. Neither events that count beside it nor useless ones cost it.
	echo 1 >watchdog
	mount --bind watchdog /proc/sys/kernel/nmi_watchdog
	printf '[remote]\ntype = breakpoint\nbp_type = write\naddress = 0x10000000\nlength = 8\n' >zero.ini
	refused 1 'saw 0 of.*--sensor pagetable' tieremu up --pmu zero.ini --sensor pmu
	[[ ! -d $CONFIG ]]
	tieremu up --pmu zero.ini --json 2>said | holds '.sensor == "pagetable"'
	grep 'saw 0 of.*page tables stand in' said
	[[ $(<watchdog) == 1 ]]

	tieremu down
	printf '[remote]\ntype = software\nconfig = 0\n' >clock.ini
	tieremu up --pmu clock.ini --json | holds '.sensor == "pmu"'
	[[ $(<watchdog) == 1 ]]
	umount /proc/sys/kernel/nmi_watchdog
}
