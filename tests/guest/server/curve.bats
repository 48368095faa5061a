# SPDX-License-Identifier: MIT
# The latency that a modelled link adds under load. `make bench` has it by the program's own clock.
load server

setup_file() {
	tieremu up --thp never
}

# The injector sleeps between its blocks, and sends each faster than the link carries it.
@test "bursts on a link that has room add the latency of its mean load" {
	serverctl set link=2GB/s
	tieremu run --local 0 --cpus 0 --bandwidth 40MB/s --curve 100%:+2us --loi 55 --json -- \
		tieremu-chase --size 8M --duration 2s --json >chase 2>result
	# shellcheck disable=SC2016 # jq's variables
	agree '(.[0].interference.loi_achieved / 100 + .[1].bytes_per_s / 40e6) as $load |
		.[0].queue_ns / .[0].remote_accesses | within(10; 2000 * $load)' result chase
}
