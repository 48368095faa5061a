# SPDX-License-Identifier: MIT
# Paged mode: the data, the result, and who served the faults.
load up

ZSWAP=/sys/module/zswap/parameters/enabled

paged() {
	tieremu run --mode paged --link none "$@"
}

# warns WORDS FOLDER
warns() {
	holds ".warnings | any(contains(\"$1\"))" "$2/run.json"
}

# bats test_tags=long,unchecked
@test "every byte survives three rewrites, in two jobs at once, one of which forks" {
	paged --local 40M --out plain -- rewrite --seed 1 >plain.out 3>&- &
	paged --local 40M --out fork -- rewrite --seed 2 --fork >fork.out
	wait $!
	[[ $(cat plain.out fork.out | grep -c '^167772160 bytes are right$') == 3 ]]
	for job in plain fork; do
		holds ".peak_local_bytes <= 40 * $MIB and .peak_local_bytes > 38 * $MIB and
			(.swap_in_bytes / $MIB | . > 400 and . < 1500)" $job/run.json
	done
}

# bats test_tags=both-kernels,long
@test "the result has the program's own count of faults, over time, and the machine is as it was" {
	paged --local 8M --pool 64M -- true
	machine_state >before
	tieremu run --tier ran --local 8M --link none --out a -- bursts --size 16M --reads 32768 >own
	machine_state | diff before -
	holds '.major_faults > 8000 and .major_faults < 8400' own
	holds "(.major_faults - $(gojq .major_faults own) | . >= 0 and . < 200) and
		(.swap_in_bytes / 4096 - $(gojq .major_faults own) | . >= 0 and . < 200) and
		(.swap_out_bytes - .swap_in_bytes | . > 0 and . < 17 * $MIB) and
		.pressure_some_ns > 0 and .pressure_some_ns < 1e9 * .wall_s and
		(.peak_bytes / $MIB | . > 15.5 and . < 18) and
		(.settings | .mode == \"paged\" and .request_latency_ns == 3000 and
			.modelled_link.bytes_per_s == 12e9 and .pool.page_cluster == 0)" a/run.json
	[[ $(tail -n 1 a/timeline.csv | cut -d, -f6-8) == \
		$(gojq -r '[.major_faults, .swap_in_bytes, .swap_out_bytes] | @csv' a/run.json) ]]
}

# bats test_tags=long
@test "the pool takes of the remote tier only what is in it, and the job's own pages are local" {
	# With the free pages that wait on each CPU's lists.
	remote_free_mib() {
		awk '/^Node/ { node = $2 } node == "1," && /pages free|count:/ { pages += $NF }
			END { print int(pages / 256) }' /proc/zoneinfo
	}
	before=$(remote_free_mib)
	hold paged --local 40M --pool 300M -- bash -c \
		'pages --size 30M; read -r; rewrite --size 100M --passes 0 --stay; read -r || true'
	holds '.local_mib == 30 and .remote_mib == 0' <<<"$REPORT"
	between -8 8 $((before - $(remote_free_mib)))
	[[ $(ask) == waiting ]]
	between 55 75 $((before - $(remote_free_mib)))
	ask | grep 'bytes are right'
	is_back() { between -8 12 $((before - $(remote_free_mib))); }
	eventually is_back
	let_go
}

# bats test_tags=unchecked
@test "each job has its own latency, and one below the machine's is reported" {
	paged --local 8M --pool 64M --latency 2ms --out slow -- bursts --size 9M --reads 1000 >own 3>&- &
	paged --local 8M --pool 64M --latency 50ns --out fast -- bursts --size 9M --reads 9000 2>summary
	wait $!
	# A fault waits for its own page, and for the one that it pushes out.
	holds '.major_faults > 100 and .major_faults <= 260 and (.wall_s / .major_faults | . > 0.0035 and . < 0.0075)' own
	holds '.achieved_request_latency_ns | . >= 2e6 and . < 3.5e6' slow/run.json
	holds '.achieved_request_latency_ns | . > 50 and . < 1e6' fast/run.json
	grep 'warning: a request took .*, not 50 ns' summary
}

# bats test_tags=unchecked
@test "a narrow link holds paging to its rate" {
	paged --local 8M --pool 64M --bandwidth 4MB/s -- bursts --size 10M --reads 4096 >own
	# Each fault sends a page, and then fetches one.
	holds '.major_faults > 500 and .major_faults < 1100 and
		(.major_faults * 4096 / .wall_s | . > 1.3e6 and . < 3e6)' own
}

# bats test_tags=long
@test "random access faults more than sequential, and less with more local memory" {
	faults() {
		paged --local "$1" --footprint 24M --pool 64M -- bursts --size 24M --reads 24576 "${@:2}" |
			gojq .major_faults
	}
	tight=$(faults 25% --random) roomy=$(faults 75% --random)
	((tight > 2 * roomy && tight > 2 * $(faults 25%) && roomy > $(faults 75%)))
}

# bats test_tags=long
@test "faults that zswap or the page cache served are reported" {
	echo Y >$ZSWAP
	paged --local 8M --pool 64M --out pool -- rewrite --size 10M --passes 0
	# shellcheck disable=SC2016 # the job's shell expands it
	paged --local 8M --pool 64M --name z --out zswap -- sh -c \
		'echo max >$0/tieremu/z/memory.zswap.max && bursts --size 10M --reads 10000' "$CGROUPS"
	echo N >$ZSWAP
	holds '.swap_in_bytes > 0 and (.warnings | any(contains("zswap")) | not)' pool/run.json
	warns 'zswap served' zswap

	modprobe null_blk gb=1
	paged --local 8M --pool 64M --out cache -- bash -c \
		'exec 9</dev/nullb0; for _ in 1 2; do dd if=/dev/nullb0 of=/dev/null bs=1M count=12; done'
	rmmod null_blk
	warns 'page cache' cache
}

@test "a pool that is too small ends that job, with the reason, and no other" {
	hold paged --local 8M --pool 64M -- rewrite --size 12M --passes 0 --stay
	run -137 paged --local 8M --pool 8M --out a -- sh -c 'sleep 100 & rewrite --size 32M'
	[[ $output == *'killed: the pool of 8.00 MiB was full'*'raise --pool'* ]]
	holds '.oom_kills > 0 and .state == "finished"' a/run.json
	run -137 paged --local 8M -- pages --size 32M --way mlock
	[[ $output == *'killed: what cannot be paged'*'raise --local'* ]]
	ask | grep 'bytes are right'
	let_go
	oom_kills_were_in_cgroups
}

# bats test_tags=long
@test "a full local tier ends the paged job, and not a larger process beside it" {
	hold numactl --membind 0 pages --size 560M --stay
	run -137 paged --pool 16M -- rewrite --size 500M --passes 0
	[[ $output =~ was\ killed:\ .*(raise\ --pool|free\ some) ]]
	ask | holds '.local_mib == 560'
	let_go
	dmesg --read-clear | grep 'CONSTRAINT_CPUSET.*task=rewrite'
}

# bats test_tags=long
@test "set pages a live job out, but not past the pool's room" {
	hold paged --name a --local 40M --pool 16M -- rewrite --size 24M --passes 0 --stay
	run -1 tieremu set a --local 4M
	[[ $output == *'pool has no room'* ]]
	tieremu set a --local 16M --latency 200us --json >after
	holds "(.local_bytes / $MIB | . > 12 and . <= 16) and (.remote_bytes / $MIB | . >= 8 and . <= 16) and
		.settings.request_latency_ns == 200000" after
	ask | grep 'bytes are right'
	let_go
}

@test "set refuses a cap below a job's locked memory" {
	hold paged --name a --local 40M --pool 64M -- pages --size 16M --way mlock --stay
	refused 1 'cannot be paged; give a --local of at least' tieremu set a --local 8M
	ask | local_between 16 16
	let_go
}

@test "a kill ends a job that waits on the slowest pool" {
	tieremu run --mode paged --name a --local 4M --pool 64M --latency 100ms --bandwidth 1MB/s \
		-- rewrite 3>&- &
	has_written() { (($(counter a pool_write_bytes) > 0)); }
	eventually test -e "$CONFIG"/jobs/a/stats
	eventually has_written
	kill -KILL $!
	eventually no_jobs
	eventually test ! -e /dev/tieremu0
}

@test "bad input to paged mode is refused, and leaves no pool" {
	refused 125 'give at least 4.00 MiB' tieremu run --mode paged --local 0 -- touch ran
	refused 125 'lower --pool' tieremu run --mode paged --local 8M --pool 1T -- touch ran
	[[ ! -e ran && ! -e /dev/tieremu0 ]]
	no_jobs
}
