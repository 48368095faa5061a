# SPDX-License-Identifier: MIT
# The server has no CXL. A socket whose CPUs are off stands for it, with a file whose codes are swapped.
# shellcheck disable=SC2016 # jq's variables
load server

setup_file() {
	chcpu -d 2-3
	# What it calls remote now counts local lines, and fails the test that 'up' makes.
	sed 's/^\[remote_lines]/[expander_lines]/' "$ROOT/configs/cpus/skylake-sp.ini" >"$BATS_FILE_TMPDIR/cxl.ini"
	printf '[remote_lines]\nsame_as = local_lines\n' >>"$BATS_FILE_TMPDIR/cxl.ini"
}

@test "a tier with no CPUs keeps the ordinary events where they count it" {
	tieremu up --thp never | grep -x 'sensor *pmu'
	tieremu down
}

@test "else the expander's events count it, for the sensor and for a profile" {
	tieremu up --thp never --pmu "$BATS_FILE_TMPDIR/cxl.ini" | grep 'sensor *pmu, with the events for CXL'
	tieremu run --local 2M --latency +5us --json -- serverctl count truth "$PROGRAM" sort 2>result
	misses_are_sensed result truth
	tieremu profile --modes traffic --events "$BATS_FILE_TMPDIR/cxl.ini" --local 0 --link none --out a -- \
		serverctl count truth tieremu-chase --size 8M --steps 200000
	agree '([.[1].user | to_entries[] | select(.key | endswith("from_far")).value] | add) as $lines |
		.[0] | (.traffic.remote_bytes / 64 | within(5; $lines)) and .traffic.source == "perf_event"' a/run.json truth
}
