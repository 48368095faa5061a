# SPDX-License-Identifier: MIT
# The pmu sensor, the profiler's counters and link capture, against the server's own counts.
# shellcheck disable=SC2016 # jq's variables
load server

setup_file() {
	tieremu doctor >"$BATS_FILE_TMPDIR/doctor"
	tieremu up --thp never --json >"$BATS_FILE_TMPDIR/up"
}

@test "doctor names this CPU's events, and up finds that they count" {
	grep "^ok *counters .*/$CPU.ini" "$BATS_FILE_TMPDIR/doctor"
	holds ".sensor == \"pmu\" and .native_latency_ns >= 0.97 * $FAR_NS and .native_latency_ns < 2.5 * $FAR_NS" \
		"$BATS_FILE_TMPDIR/up"
}

@test "sort's remote misses and link bytes are the server's own, with PCM installed" {
	tieremu run --local 2M --latency +5us --out a -- serverctl count truth "$PROGRAM" sort
	misses_are_sensed a/run.json truth
	if [[ $CPU == zen2 ]]; then
		# With no stalls to go by, each miss is a wait, which is far too many for this program.
		agree '. as [$run, {user: $true}] | $run.waits * '"$FAR_NS"' > 1.5 * $true.stall_ns and $run.waits <= $run.remote_accesses and
			$run.latency_emulated == false and ($run.reasons.latency_emulated | test("no stalls.*calibrate"))' a/run.json truth
	else
		holds '.latency_emulated and .waits > 15000 and .waits < 160000 and
			(.achieved_extra_latency_ns - .excess_ns / .waits | . > 4700 and . <= 5001)' a/run.json
	fi
	if [[ $CPU == zen* ]]; then
		holds '.link | .total_in_bytes == null and (.reason | test("no UPI.*the counters of a job"))' a/run.json
	else
		holds '.warnings == []' a/run.json
		agree '. as [$run, $true] | $run.link | .tool == "perf" and .basis == "counted" and
			(.total_in_bytes | within(5; $true.link_in_bytes)) and
			(.total_out_bytes | within(5; $true.link_out_bytes))' a/run.json truth
	fi
}

# So many, since serverctl's own start is in the job and not in the true counts.
# bats test_tags=one-cpu
@test "processes that end between two ticks are counted too" {
	tieremu run --local 0 --latency +1ns --json -- serverctl count truth \
		sh -c 'for _ in $(seq 40); do tieremu-chase --size 2M --steps 2000; done' 2>result
	misses_are_sensed result truth
}

# bats test_tags=one-cpu
@test "a thread pays for its own misses, and none of those of another on its CPU" {
	tieremu run --cpus 0 --local 0 -- unlike 40000 >plain
	tieremu run --cpus 0 --local 0 --latency +50us -- unlike 40000 >delayed
	# Seven in eight of the loads miss.
	agree '. as [$plain, $delayed] | (35000 * 50e-6) as $owed |
		(($delayed.chase_s - $plain.chase_s) / $owed | . > 0.6 and . < 1.6) and
		(($delayed.compute_s - $plain.compute_s) / $owed | fabs < 0.25)' plain delayed
}

# bats test_tags=one-cpu
@test "beside events that leave it room the sensor counts, and with one more page tables stand in" {
	case $CPU in
	skylake-sp) room=instructions:D more=r1d1:D ;;
	# The first two may use counters 4 to 7, and the last only 0 to 3.
	sapphire-rapids) room=r1c7:D,r2c7:D more=r81d0:D ;;
	zen2) room=r843:D,r843:D,r843:D,r843:D more=r843:D ;;
	zen4) room=cs more=r843:D ;;
	esac
	beside() {
		perf stat -a -o /dev/null -e "$1" -- \
			tieremu run --local 0 --latency +1us --json -- tieremu-chase --size 8M --steps 200000 2>result
	}
	beside "$room"
	holds '.basis.remote_accesses == "counted" and .waits > 130000 and .waits < 210000' result
	beside "$room,$more"
	holds '.basis.remote_accesses == "estimated" and .remote_accesses > 100000 and .remote_accesses < 300000 and
		(.warnings | any(test("counters were off")))' result
}

@test "a profile's traffic is the server's own, and the module stands in for sampling" {
	[[ $CPU != zen* ]] || skip "the next test has these"
	tieremu profile --local 3M --link none --out a -- serverctl count truth tieremu-gups --size 6M --steps 400000
	agree '. as [$run, {user: $true}] | $run.heat.source == "module" and ($run.traffic | .source == "perf_event" and
		(.local_bytes / 64 | within(7; $true | .loads_from_near + .stores_from_near)) and
		(.remote_bytes / 64 | within(7; $true | .loads_from_far + .stores_from_far)))' a/run.json truth
}

@test "where the events miss prefetched lines, page tables count a stream for a profile and for the link" {
	[[ $CPU == zen* ]] || skip "these events miss none"
	stream=(serverctl count truth tieremu-triad --size 6M --steps 2000000)
	far='[.[1].user | to_entries[] | select(.key | endswith("from_far")).value] | add'
	tieremu profile --local 0 --link none --modes traffic --out a -- "${stream[@]}"
	agree "($far) as \$true | .[0].traffic | .source == \"module\" and (.remote_bytes / 64 | within(25; \$true))" \
		a/run.json truth
	tieremu run --local 0 --bandwidth 1GB/s --json -- "${stream[@]}" 2>result
	agree "($far) as \$true | .[0] | .sensor == \"pagetable\" and (.link_bytes / 64 | within(25; \$true))" result truth

	sleep 60 3>&- &
	tieremu attach --name app --pid $! --bandwidth 1GB/s
	[[ $(<"$CONFIG"/jobs/app/sensor) == pagetable ]]
	tieremu detach app
	tieremu attach --name app --pid $!
	refused 1 'miss most of a stream' tieremu set app --bandwidth 1GB/s
	tieremu detach app
	kill $!
}
