# SPDX-License-Identifier: MIT
# What the sensor counts and the injector pays. `make bench` has the accuracy in time.
load up

CHASE=(tieremu-chase --size 128M --steps 2000000)

# bats test_tags=both-kernels
@test "the sensor counts a remote chase's loads, and their delay is paid" {
	tieremu run --local 0 --latency +1us --out a --link none -- "${CHASE[@]}"
	holds '.remote_accesses > 1700000 and .remote_accesses < 2300000 and
		.owed_ns == 1000 * .remote_accesses and .delay_ns + .overhead_ns > 0.95 * .owed_ns' a/run.json
}

# bats test_tags=both-kernels
@test "a local chase owes next to nothing" {
	# The C library may lie in the remote tier.
	tieremu run --latency +1us --out a --link none -- "${CHASE[@]}"
	holds '.remote_accesses < 5000 and .delay_ns < 5e6' a/run.json
}

@test "every child is counted" {
	tieremu run --local 0 --latency +300ns --out a --link none -- bash -c "${CHASE[*]} & ${CHASE[*]}; wait"
	holds '.remote_accesses > 3400000 and .remote_accesses < 4600000' a/run.json
}

# bats test_tags=both-kernels
@test "by the program's own clock, no load is faster than the latency" {
	tieremu run --local 0 --latency 4us -- tieremu-chase --size 128M --steps 1000000 --json |
		holds '.step_ns > 3000'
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
	run tieremu run --local 0 --latency +1us -- tieremu-chase --size 64M --duration 500ms
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	[[ $output == *'in huge pages'* ]]
}

@test "a set that fits in the cache is not charged" {
	tieremu run --local 0 --latency +1us --json -- tieremu-chase --size 4M --steps 5000000 2>result
	holds '.remote_accesses < 50000' result
}

@test "overlapped misses and unlike threads are reported, and threads that do the same are not" {
	echo 2000 >"$CONFIG/native_latency_ns"
	run tieremu run --local 0 --latency +100ns -- tieremu-gups --size 128M --duration 1s
	echo 100 >"$CONFIG/native_latency_ns"
	[[ $output == *'too fast to be waited for in turn'* ]]
	# It is seen only while the host runs both CPUs at once, and two places may share a hash.
	tells_apart() { tieremu run --local 0 --latency +1us -- threads chase compute 2>&1 | grep 'unlike code'; }
	eventually tells_apart
	run -0 tieremu run --local 0 --latency +300ns -- threads chase chase
	[[ $output != *'unlike code'* ]]
}

@test "selftest gives an interval, leaves no job, and results carry only this machine's error" {
	run --separate-stderr tieremu selftest --only chase-1us --json
	holds '.trials[0] | .pairs >= 12 and .low_percent <= .error_percent and
		.error_percent <= .high_percent' <<<"$output"
	no_jobs
	error() { tieremu run --json -- true 2>&1 | holds ".emulator_error | $1"; }
	error '.mean_error_percent == null and (.reason | test("no self-test"))'

	mkdir -p /var/lib/tieremu
	echo "$output" >/var/lib/tieremu/selftest.json
	error ".reason == null and .worst_error_percent == $(jq .worst_error_percent <<<"$output")"
	sed -i 's/"kernel": "6/"kernel": "5/' /var/lib/tieremu/selftest.json
	error '.mean_error_percent == null and (.reason | test("has changed"))'
}
