# SPDX-License-Identifier: MIT
# The classifier, on real faults.
load up

# bats test_tags=long,unchecked
@test "programs built to be batched, pulsed and sustained are classified so" {
	bursty() {
		tieremu run --mode paged --local 8M --pool 128M --latency 1ms --link none --out "$1" -- \
			bursts --size 10M --random --bursts "$2" --busy "$3" --rest "$4" 3>&-
	}
	bursty batched 1 1s 13s &
	bursty pulsed 2 3s 4s &
	bursty sustained 1 14s 0
	wait
	tieremu classify --json batched pulsed sustained |
		holds '[.results[].category] == ["batched", "pulsed", "sustained"]'
}

# bats test_tags=long,unchecked
@test "classify runs a program twice, and gives the measured slowdown beside the predicted one" {
	tieremu classify --json --out a --pool 64M -- bursts --size 32M --random --reads 60000 >answer
	holds '.category == "sustained" and .expected_slowdown.level == "severe" and
		.measured_slowdown_percent > 0 and (.local_percent | round) == 50' answer
	holds '.major_faults > 20000 and .major_faults < 40000 and
		.settings.request_latency_ns == 3000' a/paged/run.json
	holds '.swap_out_bytes == 0' a/unlimited/run.json
}
