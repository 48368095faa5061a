# SPDX-License-Identifier: MIT
# Writes on a modelled link, as the real link's counters tell them, against the server's own counts.
# shellcheck disable=SC2016 # variables of jq, and of inner shells
load server

# At 1:1, reads get half of what they get alone.
LINK=(--local 0 --cpus 0 --bandwidth 20MB/s --peaks 50%:20MB/s --json)

setup_file() {
	tieremu up --thp never
}

# sweep read|write FLAGS...: the first pass is sysbench's clearing of its block.
sweep() {
	serverctl count truth tieremu run "${LINK[@]}" "${@:2}" -- sysbench memory --memory-block-size=4M \
		--memory-total-size=80M --time=0 --memory-oper="$1" run >/dev/null 2>result
}

@test "a program that writes is found to, and its reads get the peak of that mix" {
	sweep write --reads 100%
	agree '.[1].user.far_write_backs as $lines | .[0] | .latency_emulated != false and
		(.link_write_bytes / 64 | within(20; $lines)) and
		(.link_bytes / .wall_s | . > 7e6 and . < 11.5e6)' result truth
}

@test "a program that only reads gets the whole bandwidth" {
	sweep read
	holds '.latency_emulated != false and .link_write_bytes < 0.2 * .link_bytes and
		(.link_bytes / .wall_s | . > 12e6 and . < 22e6)' result
}

@test "a bystander's writes are not taken for the job's" {
	taskset -c 1 numactl --membind 1 sysbench memory --memory-block-size=4M --memory-total-size=1T --time=0 \
		--memory-oper=write run >/dev/null 3>&- &
	bystander=$!
	sweep read --reads 100% && mv result told
	sweep read
	kill "$bystander"
	holds '.latency_emulated != false and .link_write_bytes < 0.1 * .link_bytes' told
	holds '.latency_emulated == false and (.warnings | any(test("other traffic hid it")))' result
}

# The server has no non-temporal stores, but with the directions swapped a reader looks like them.
@test "writes that no read holds back give no figure" {
	events=$(<"$CONFIG"/link_events)
	swapped=$(sed 's/^in/out/; t; s/^out/in/' <<<"$events")
	printf '%s' "$swapped" | dd of="$CONFIG"/link_events bs=4096 iflag=fullblock status=none
	taskset -c 1 numactl --membind 1 sysbench memory --memory-block-size=4M --memory-total-size=1T --time=0 \
		--memory-oper=read run >/dev/null 3>&- &
	writer=$!
	tieremu run --local 0 --cpus 0 --bandwidth 2MB/s --peaks 50%:2MB/s --reads 100% --json -- sleep 3 2>result
	kill "$writer"
	printf '%s' "$events" | dd of="$CONFIG"/link_events bs=4096 iflag=fullblock status=none
	holds '.latency_emulated == false and (.warnings | any(test("non-temporal")))' result
}

@test "a capture shares the link's counters, and PCM may not take them" {
	sweep write --link perf --out a
	agree '.[1] as $true | .[0] | (.link.total_out_bytes | within(15; $true.link_out_bytes)) and
		(.link_write_bytes / .link_bytes | . > 0.8 and . < 1.25)' result truth
	tieremu link set --tier vistara
	PATH=$ROOT/tests/server/pcm:$PATH refused 1 'give the modelled link its mix' \
		tieremu link record --link pcm-numa --out b --duration 1s
	tieremu link set --bandwidth max
}

@test "the counters are held only while a job needs them" {
	events=$(<"$CONFIG"/link_events)
	[[ $(grep -c '^in ' <<<"$events") == 3 && $(grep -c '^out ' <<<"$events") == 3 ]]
	rewrite=(sh -c 'echo "$0" >"$1"' "$events" "$CONFIG"/link_events)
	run ! tieremu run "${LINK[@]}" -- "${rewrite[@]}"
	tieremu run --bandwidth 1GB/s -- "${rewrite[@]}"
	tieremu link set --tier vistara
	"${rewrite[@]}"
	tieremu link set --bandwidth max
}
