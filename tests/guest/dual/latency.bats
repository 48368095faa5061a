# SPDX-License-Identifier: MIT
# What the sensor counts and the injector pays. `make bench` has the accuracy in time.
load up

CHASE=(tieremu-chase --size 128M --steps 2000000)

# bats test_tags=both-kernels
@test "the sensor counts a remote chase's loads, and their delay is paid" {
	tieremu run --local 0 --latency +1us --out a --link none -- "${CHASE[@]}"
	holds '.remote_accesses > 1700000 and .remote_accesses < 2300000 and
		.owed_ns == 1000 * .waits and .waits > 0.95 * .remote_accesses and
		.delay_ns < 1.05 * .owed_ns and
		((.delay_ns + .overhead_ns) / .owed_ns | . > 0.95 and . < 1.5 * '"$SLOWNESS)" a/run.json
}

# bats test_tags=both-kernels
@test "a local chase owes next to nothing" {
	# The C library may lie in the remote tier.
	tieremu run --latency +1us --out a --link none -- "${CHASE[@]}"
	holds '.remote_accesses < 5000 and .delay_ns < 5e6' a/run.json
	holds '.achieved_extra_latency_ns | . == null or (. > 500 and . <= 11000)' a/run.json
}

# bats test_tags=long
@test "every child is counted" {
	tieremu run --local 0 --latency +300ns --out a --link none -- bash -c "${CHASE[*]} & ${CHASE[*]}; wait"
	holds '.remote_accesses > 3400000 and .remote_accesses < 4600000' a/run.json
}

# bats test_tags=both-kernels,long
@test "by the program's own clock, a load takes as much longer as was asked" {
	tieremu run --latency $(($(<"$CONFIG/native_latency_ns") + TEST_LATENCY_NS))ns -- slower >extra
	was_delayed extra
}

# bats test_tags=both-kernels,long
@test "the sensor's tables are charged to the job, and refused past its limit" {
	cgroup=$CGROUPS/tables job=$CONFIG/jobs/tables
	mkdir "$cgroup" "$job"
	echo /tables >"$job"/cgroup
	echo 1M >"$cgroup"/memory.max
	run ! sh -c "echo 1000 >$job/extra_latency_ns"
	dmesg | grep "no memory for the sensor's tables"
	# A job at its limit cannot deny the link to others.
	echo 1000000000 >"$CONFIG"/link_bytes_per_s
	echo max >"$CONFIG"/link_bytes_per_s
	rmdir "$job"

	mkdir "$job"
	echo /tables >"$job"/cgroup
	echo max >"$cgroup"/memory.max
	echo 1000 >"$job"/extra_latency_ns
	between $((3 * MIB / 2)) $((4 * MIB)) "$(<"$cgroup"/memory.current)"
	rmdir "$job"
	given_back() { (($(<"$cgroup"/memory.current) < MIB)); }
	eventually given_back
	rmdir "$cgroup"
}

@test "a total below the native latency is refused" {
	refused 125 'below.*native.*\+200ns' tieremu run --latency 5ns -- true
}

@test "latency starts and stops on a live job, through CPU hotplug, and never stops a kill" {
	tieremu run --name app --local 0 -- tieremu-chase --size 64M --duration 5min 3>&- &
	paid_more_than() { (($(counter app delay_ns) > $1)); }
	eventually pgrep -x tieremu-chase
	tieremu set app --latency +100us
	eventually paid_more_than 0
	for online in 0 1 0 1; do echo $online >/sys/devices/system/cpu/cpu1/online; done
	eventually paid_more_than "$(counter app delay_ns)"

	tieremu set app --latency +0ns
	paid=$(counter app delay_ns)
	sleep 0.5
	[[ $(counter app delay_ns) == "$paid" ]]
	tieremu set app --latency +100us
	kill $!
	wait $! || status=$?
	[[ $status -eq 143 ]]
}

@test "huge pages, which the sensor cannot see, are reported" {
	echo always >/sys/kernel/mm/transparent_hugepage/enabled
	run tieremu run --thp keep --local 0 --latency +1us -- tieremu-chase --size 64M --duration 500ms
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	[[ $status -eq 0 && $output == *'in huge pages'* ]]
}

@test "a set that fits in the cache is not charged" {
	tieremu run --local 0 --latency +1us --json -- tieremu-chase --size 4M --steps 5000000 2>result
	holds '.remote_accesses < 50000' result
}

# Each burst is over before a timer can fire. The new pages come to 8,192 waits.
# bats test_tags=long,unchecked
@test "bursts that are too short for the timer are sensed and paid for" {
	cache=$(<"$CONFIG/cache_bytes")
	echo "$MIB" >"$CONFIG/cache_bytes"
	run tieremu run --local 0 --latency +50us --out a --link none -- naps 60
	echo "$cache" >"$CONFIG/cache_bytes"
	holds '(.waits - 8192) / 24000 | . > 0.6 and . < 1.6' a/run.json
	holds '.unpaid_ns < 0.15 * .owed_ns and .delay_ns < 1.05 * .owed_ns' a/run.json
}

# bats test_tags=long
@test "a real-time thread does not hold up the end of its latency" {
	job=$CONFIG/jobs/urgent
	mkdir "$job" "$CGROUPS/urgent"
	echo 100 >"$job/extra_latency_ns"
	echo /urgent >"$job/cgroup"
	runtime=$(sysctl -n kernel.sched_rt_runtime_us)
	sysctl kernel.sched_rt_runtime_us=-1
	taskset 1 timeout 20 sh -c "echo 0 >$CGROUPS/urgent/cgroup.procs
		exec taskset 2 chrt --fifo 1 sh -c 'while :; do :; done'" 3>&- &
	hog=$!
	taskset -p 1 $BASHPID
	sleep 2
	SECONDS=0
	echo 0 >"$job/extra_latency_ns"
	took=$SECONDS
	kill $hog
	wait $hog || true
	sysctl "kernel.sched_rt_runtime_us=$runtime"
	(($(counter urgent run_ns) > 500000000))
	rmdir "$job" "$CGROUPS/urgent"
	between 0 4 $took
}

@test "overlapped misses are reported" {
	native=$(<"$CONFIG/native_latency_ns")
	echo 2000 >"$CONFIG/native_latency_ns"
	run tieremu run --local 0 --latency +100ns -- tieremu-gups --size 128M --duration 1s
	echo "$native" >"$CONFIG/native_latency_ns"
	[[ $status -eq 0 && $output == *'too fast to be waited for in turn'* ]]
}

# beside_a_chase PATTERN: leaves in PERCENT the part of two threads' run time that was found unlike.
# The latency starts once the memory is filled, which one thread does alone for as long as the host
# takes. Fixed addresses give the same hashes of the code in every run.
beside_a_chase() {
	hold tieremu run --name app --local 0 -- setarch -R threads chase "$1" 2>summary
	tieremu set app --latency +1us
	ask
	PERCENT=$((100 * $(counter app unlike_ns) / $(counter app run_ns)))
	let_go
}

# bats test_tags=long
@test "threads that run unlike code are reported, and threads that do the same are not" {
	beside_a_chase compute
	between 60 100 "$PERCENT"
	grep 'unlike code' summary
	beside_a_chase chase
	between 0 5 "$PERCENT"
	run -1 grep 'unlike code' summary
}

# bats test_tags=long
@test "selftest finds the delay that was asked, leaves no job, and results carry only this machine's error" {
	run --separate-stderr tieremu selftest --only chase-1us --json
	# Its status says whether its own target was met, which a busy host may prevent.
	holds ".trials[0] | .pairs >= 12 and .pairs <= 1000 and $status == (if .verdict == \"do not trust\" then 1 else 0 end) and
		(.error_percent * (.base_step_ns + 1000) / 1000 | . > -35 and . < 60) and
		(.high_percent - .low_percent | . > 0 and . < 150)" <<<"$output"
	no_jobs
	error() { tieremu run --json -- true 2>&1 | holds ".emulator_error | $1"; }
	error '.mean_error_percent == null and (.reason | test("no self-test"))'

	mkdir -p /var/lib/tieremu
	echo "$output" >/var/lib/tieremu/selftest.json
	error ".reason == null and .worst_error_percent == $(gojq .worst_error_percent <<<"$output")"
	sed -i 's/"kernel": "6/"kernel": "5/' /var/lib/tieremu/selftest.json
	error '.mean_error_percent == null and (.reason | test("has changed"))'
}
