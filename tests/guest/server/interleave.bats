# SPDX-License-Identifier: MIT
# A stream whose pages alternate between the tiers loads the link with all of its remote lines.
# shellcheck disable=SC2016 # jq's variables
load server

setup_file() {
	tieremu up --thp never
}

# counted_by SENSOR
counted_by() {
	for ratio in 7:1 3:1 1:1; do
		tieremu run --sensor "$1" --interleave $ratio --bandwidth 1GB/s --json -- \
			serverctl count truth tieremu-triad --size 12M --steps 4000000 2>result
		agree '([.[1].user | to_entries[] | select(.key | endswith("from_far")).value] | add) as $lines |
			.[0].link_bytes / 64 | within(15; $lines)' result truth
	done
}

@test "page tables count an interleaved stream" {
	counted_by pagetable
}

@test "counters count an interleaved stream" {
	counted_by pmu
}
