# SPDX-License-Identifier: MIT
# Transparent huge pages on a machine that has them on, with the pagetable sensor.
load up

THP=/sys/kernel/mm/transparent_hugepage/enabled

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo always >$THP
}

teardown() {
	echo never >$THP
	kernel_log_is_clean
}

# huge_faults CMD...: how many huge pages the machine gave out meanwhile.
huge_faults() {
	local before
	before=$(sed -n 's/^thp_fault_alloc //p' /proc/vmstat)
	"$@" >&2
	echo $(($(sed -n 's/^thp_fault_alloc //p' /proc/vmstat) - before))
}

# bats test_tags=long
@test "a run loses its huge pages only if it is sensed or asks to, and says what it had" {
	try() { huge_faults tieremu run --out "$1" --link none --local 10M "${@:2}" -- pages --size 40M; }
	between 20 22 "$(try capped)"
	between 0 0 "$(try delayed --latency +1us)"
	between 0 0 "$(try baseline --thp sensor)"
	between 20 22 "$(try kept --latency +1us --thp keep)"
	gojq -s 'map(.settings.thp)' {capped,delayed,baseline,kept}/run.json | holds '. == ["always", "never", "never", "always"]'
	[[ $(<$THP) == '[always]'* ]]
}

# bats test_tags=both-kernels,long
@test "an attached process gets no new huge pages while it is sensed, and gets them again afterwards" {
	hold pages --size 40M --stay
	tieremu attach --name app --pid "$HELD" --latency +1us
	between 0 0 "$(huge_faults ask again)"
	tieremu detach app
	between 20 22 "$(huge_faults ask again)"
	let_go
}
