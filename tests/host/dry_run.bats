#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# 'run --dry-run' and 'profile --dry-run', on made-up machines.
# shellcheck disable=SC2154 # bats sets stderr

load common
load sysroot

MIB=$((1 << 20))

setup() {
	dual_socket
	module_is_loaded 0 1
	put /sys/kernel/config/tieremu/native_latency_ns 150
	mkdir "$BATS_TEST_TMPDIR/empty"
	cd "$BATS_TEST_TMPDIR/empty" || return
}

dry() {
	tieremu run --dry-run "$@" -- touch ran
}

@test "it prints the settings that the run would have" {
	dry --json --local 25% --footprint 400M --latency 350ns --loi 30 --cpus 0,4 --bandwidth 16GB/s |
		holds ".dry_run and .refusal == null and (.settings | .mode == \"direct\" and
			.local_bytes == 100 * $MIB and .extra_latency_ns == 200 and .loi == 30 and
			.cpus == [0, 4] and .injector_cpus == [1, 5] and .modelled_link.bytes_per_s == 16e9)"
	dry --json --tier ran --local 1G --pool 64M |
		holds ".given.tier_mode == \"paged\" and .given.tier_latency_ns == 3000 and
			.settings.request_latency_ns == 3000 and .settings.pool == {size_bytes: (64 * $MIB)}"
	run -0 dry --local 1M
	grep -x "local_bytes  *$MIB" <<<"$output"
	[[ $output != *footprint_bytes* && ${lines[-1]} == *'nothing was run.' ]]
}

@test "a footprint that is still to be measured is left out, with the cap that is a share of it" {
	dry --json --local 25% --footprint measure |
		holds '.settings | has("mode") and (has("local_bytes") or has("footprint_bytes") | not)'
	dry --json --local 1M --footprint measure | holds ".settings.local_bytes == $MIB"
}

@test "it starts no helper and no program, and makes nothing" {
	mkdir ../bin
	printf '#!/bin/sh\ntouch sudo-was-called\n' | install /dev/stdin ../bin/sudo
	before=$(snapshot)
	for verb in run profile; do
		PATH=$PWD/../bin:$PATH tieremu $verb --dry-run --json --local 1G --out a -- touch ran |
			holds ".settings.local_bytes == 1024 * $MIB"
	done
	[[ -z $(ls -A) && $(snapshot) == "$before" ]]
}

@test "bad flags get the refusal of run, and no JSON" {
	refused 125 "--local: the size '100' has no unit" dry --json --local 100
	[[ -z $output ]]
	refused 125 'add --mode paged' dry --json --pool 1G
	[[ -z $output ]]
	refused 125 "--modes: 'hot' is no part" tieremu profile --dry-run --modes hot -- true
}

@test "what only this machine refuses is in the JSON too, beside what the files come to" {
	refused 125 'more than the local tier' dry --local 1T
	[[ -z $output ]]
	single_node
	refused 125 'no remote tier yet' dry --json --tier ran --footprint 1M
	holds ".settings == null and (.refusal | startswith(\"there is no remote tier\")) and
		.given.footprint_bytes == $MIB and .given.tier_latency_ns == 3000" <<<"$output"
}

@test "a profile that needs no job needs no tiers" {
	single_node
	tieremu profile --dry-run --json --modes footprint -- touch ran | holds '.settings.link == "none"'
	[[ -z $(ls -A) ]]
}
