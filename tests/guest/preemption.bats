# SPDX-License-Identifier: MIT
# Whose time a delay is, and whom it holds up. Run it under each way that a kernel can be built and booted.
load dual/up

CHASE=(tieremu-chase --size 64M --duration 4s)

has_threadirqs() {
	grep -qw threadirqs /proc/cmdline
}

@test "with threadirqs a latency and a link are refused, and a cap is not" {
	if has_threadirqs; then
		refused 125 'boot without threadirqs' tieremu run --local 0 --latency +1us -- true
		refused 125 'boot without threadirqs' tieremu run --local 0 --bandwidth 1GB/s -- true
	else
		tieremu run --local 0 --latency +1us --bandwidth 1GB/s -- true
	fi
	tieremu run --local 30M -- pages --size 100M | local_between 29 31
	no_jobs
}

@test "a delay is the thread's own time, so a neighbour on its CPU keeps its half" {
	! has_threadirqs || return 0
	TIMEFORMAT='{"wall": %R, "user": %U, "system": %S}'
	{ time taskset -c 0 timeout 6 sh -c 'while :; do :; done' || true; } 2>neighbour 3>&- &
	{ time tieremu run --local 0 --cpus 0 --latency +20us --out out -- timeout 5 "${CHASE[@]}" &>/dev/null || true; } 2>own
	wait
	holds '.delay_ns > 1e9' out/run.json
	gojq -s . own out/run.json | holds '.[0].user + .[0].system > 0.9 * .[1].delay_ns / 1e9'
	holds '(.user + .system) / .wall | . > 0.45 and . < 0.8' neighbour
}
