# SPDX-License-Identifier: MIT
load ../guest

TRACING=/sys/kernel/tracing
THP=/sys/kernel/mm/transparent_hugepage/enabled

teardown() {
	echo "$OLD_THP" >$THP
	echo 0 >$TRACING/events/tieremu/enable
	echo >$TRACING/trace
	[[ ! -d $CONFIG/jobs/app ]] || rmdir "$CONFIG"/jobs/app
	rmdir "$CGROUPS"/app
	rmmod tieremu
	has_systemd || echo -memory >"$CGROUPS"/cgroup.subtree_control
	kernel_log_is_clean
}

in_job() {
	(echo 0 >"$CGROUPS"/app/cgroup.procs && exec "$@")
}

# add_up STATS EVENTS: for each line "EVENT.FIELD COUNTER" of standard input, the field's sum is the
# counter, and is not 0. Writes and releases for the OOM killer count as events of their own.
add_up() {
	awk 'FILENAME == ARGV[1] { counter[$1] = $2 }
	FILENAME == ARGV[2] && sub(/.* tieremu_/, "") {
		event = substr($1, 1, length($1) - 1) (/ write=1/ ? "_write" : / oom=1/ ? "_oom" : "")
		sum[event ".count"]++
		for (i = 2; i <= NF; i++)
			if (split($i, pair, "=") == 2) sum[event "." pair[1]] += pair[2]
	}
	FILENAME == ARGV[3] {
		printf "%s %.0f against %s %.0f\n", $1, sum[$1], $2, counter[$2]
		compared++
		if (!sum[$1] || sum[$1] != counter[$2]) wrong++
	}
	END { exit wrong || !compared }' "$1" "$2" /dev/stdin
}

# bats test_tags=long
@test "the tracepoints add up to the counters" {
	[[ $(<$THP) =~ \[(.*)\] ]] && OLD_THP=${BASH_REMATCH[1]}
	echo never >$THP
	insmod "$MODULE" remote_nodes=1 remote_cpus=keep
	echo +memory >"$CGROUPS"/cgroup.subtree_control
	mkdir "$CGROUPS"/app "$CONFIG"/jobs/app
	echo 1 >$TRACING/events/tieremu/enable
	echo 0 >"$CONFIG"/cache_bytes
	echo "$MIB" >"$CONFIG"/pool_bytes
	echo 0 >"$CONFIG"/jobs/app/local_bytes
	echo 5000 >"$CONFIG"/jobs/app/extra_latency_ns
	echo /app >"$CONFIG"/jobs/app/cgroup
	in_job taskset -c 0 tieremu-chase --size 8M --duration 500ms
	in_job dd if=/dev/tieremu0 of=/dev/tieremu0 bs=4K count=8 iflag=direct oflag=direct

	echo $((8 * MIB)) >"$CONFIG"/waste_leave_bytes
	numactl --membind 0 pages --size 64M
	cat "$CONFIG"/{,jobs/app/}stats >counters
	echo max >"$CONFIG"/waste_leave_bytes
	rmdir "$CONFIG"/jobs/app

	grep 'tieremu_job_start: job=app cgroup=/app paged=0 pmu=0$' $TRACING/trace
	add_up counters $TRACING/trace <<-PAIRS
		job_stop.count running
		job_stop.peak_remote_bytes peak_remote_bytes
		job_stop.delay_ns delay_ns
		reading.remote_accesses remote_accesses
		reading.owed_ns owed_ns
		delay.delay_ns delay_ns
		pool_request.count pool_reads
		pool_request.took_ns pool_read_ns
		pool_request_write.bytes pool_write_bytes
		waste_release_oom.bytes waste_oom_bytes
		waste_release.bytes waste_held_bytes
	PAIRS
}
