# SPDX-License-Identifier: MIT
# For a guest that was booted with threadirqs.
load dual/up

@test "a latency and a link are refused, and a cap and paged mode are not" {
	refused 125 'boot without threadirqs' tieremu run --local 0 --latency +1us -- true
	refused 125 'boot without threadirqs' tieremu run --local 0 --bandwidth 1GB/s -- true
	tieremu run --local 30M -- pages --size 100M | local_between 29 31
	tieremu run --mode paged --local 30M --latency 50us --bandwidth 1GB/s --json -- tieremu-triad --size 48M --steps 3000000 2>result
	holds '.swap_in_bytes > 0 and .achieved_request_latency_ns >= 50000' result
	no_jobs
}
