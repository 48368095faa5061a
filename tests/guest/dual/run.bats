# SPDX-License-Identifier: MIT
# `tieremu run` as a wrapper, and its result folder.
# shellcheck disable=SC2016 # the inner shells expand these
load up

teardown() {
	eventually no_jobs && kernel_log_is_clean
}

@test "the exit status passes through, and a program that cannot start leaves no folder" {
	run -7 tieremu run -- sh -c 'exit 7'
	run -139 tieremu run -- sh -c 'kill -SEGV $$'
	run -127 tieremu run --out a/b -- /no/such/program
	refused 126 'cannot run.*permissions' tieremu run --out a/b -- /etc/passwd
	[[ ! -e a ]]
}

@test "standard streams pass through a pipeline, with the summary apart" {
	printf 'b\na\n' | tieremu run -- sort 2>summary | tieremu run -- tr -d '\n' >sorted
	[[ $(<sorted) == ab ]]
	grep 'asked *achieved' summary
	# The program ends by SIGPIPE.
	env --default-signal=PIPE tieremu run -- yes | head -n 1 >first || statuses=${PIPESTATUS[*]}
	[[ $statuses == '141 0' && $(<first) == y ]]
}

@test "signals reach the program" {
	tieremu run -- bash -c 'trap "echo usr1" USR1; trap "exit 9" TERM; echo ready
		while sleep 0.1; do :; done' >heard 3>&- &
	eventually grep ready heard
	kill -USR1 $!
	eventually grep usr1 heard
	kill -TERM $!
	wait $! || status=$?
	[[ $status -eq 9 ]]
}

# bats test_tags=long
@test "a killed run leaves a readable folder, and no job, program or injector" {
	tieremu run --loi 10 --out a --link none --interval 50ms -- sleep 100 3>&- &
	eventually grep -q '^0\.' a/timeline.csv
	pgrep -x lbench
	kill -9 $!
	eventually no_jobs
	run ! pgrep -x lbench
	run ! pgrep -fx 'sleep 100'
	holds '.state == "running" and .settings.loi == 10' a/run.json
}

@test "the next run clears up after a killed helper" {
	tieremu run --name app -- sleep 100 3>&- &
	eventually pgrep -fx 'sleep 100'
	kill -9 "$(pgrep -P $! -x tieremu)" $!
	tieremu status | grep 'app: abandoned'
	tieremu run --name app -- true
	run ! pgrep -fx 'sleep 100'
}

@test "injectors get CPUs of their own, outside the job, and the LoI is reported" {
	tieremu run --loi 30 --out a --link none -- sh -c 'sleep 1; pid=$(pgrep -x lbench)
		grep -h Cpus_allowed_list /proc/self/status /proc/$pid/task/*/status; cat /proc/$pid/cgroup' >seen
	[[ $(head -n 1 seen) == *$'\t0' ]]
	grep $'\t1$' seen
	grep /tieremu/injectors- seen
	holds '.settings.injector_cpus == [1] and .interference.loi_achieved > 0 and .interference.loi_achieved < 33' a/run.json
	tieremu run --loi 0 --json -- true 2>&1 | holds '.settings.cpus == [0]'
}

@test "--footprint measure runs the program twice, and a result folder serves as well" {
	tieremu run --local 50% --footprint measure --out a --link none -- pages --size 60M >reports
	head -n 1 reports | local_between 60 60
	tail -n 1 reports | local_between 29 31
	tieremu run --local 25% --footprint a -- pages --size 60M | local_between 14 16
}

# bats test_tags=long,unchecked
@test "MPICH and Open MPI ranks share the cap, and stay on the job's CPUs" {
	ip link set lo up
	for launch in 'mpich' 'openmpi --allow-run-as-root --oversubscribe --mca btl self,vader'; do
		read -r mpi flags <<<"$launch"
		# shellcheck disable=SC2086
		run -0 --separate-stderr tieremu run --local 20M --cpus 1 --latency +100ns --link none \
			--out "$mpi" -- "mpirun.$mpi" $flags -n 2 "ranks.$mpi"
		[[ $output == '2 ranks, CPU mask 2' ]]
		holds "((.peak_local_bytes + .peak_file_local_bytes) / $MIB | . > 18 and . < 30) and .peak_local_bytes < 22 * $MIB and
			(.peak_remote_bytes / $MIB | . > 60 and . < 120)" "$mpi/run.json"
	done
}

@test "a user with sudo rights keeps their identity and environment; one without is refused" {
	install -d -m 777 /tmp/users
	cp "$ROOT/build/bin/tieremu" /tmp/users
	cd /tmp/users
	echo 'allowed:*:4321:65534::/tmp/users:/bin/sh' >>/etc/passwd
	grant_sudo allowed /tmp/users/tieremu
	as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"; }

	run -0 --separate-stderr as allowed env PATH=/my/bin:/usr/bin LD_LIBRARY_PATH=/my/lib \
		./tieremu run --name mine --out a --link none -- \
		sh -c 'echo $(id -un) $PATH $LD_LIBRARY_PATH $(cat /proc/self/cgroup)'
	[[ $output == 'allowed /my/bin:/usr/bin /my/lib 0::/tieremu/mine' ]]

	run -0 --separate-stderr as allowed sudo ./tieremu run --out b --link none -- id -un
	# shellcheck disable=SC2154
	[[ $output == allowed && $stderr == *'sudo has dropped your PATH'* ]]
	[[ $(stat -c %U a a/run.json b b/run.json | sort -u) == allowed ]]

	refused 125 'needs root.*sudo' as nobody setsid -w ./tieremu run --out c -- true
	[[ ! -e c ]]
}

@test "when the real PCM refuses, the run goes on, and the link figures are null with its reason" {
	modules=$(cut -d' ' -f1 /proc/modules)
	tieremu run --out a --link pcm-numa -- true
	holds '.exit_status == 0 and (.link | .remote_accesses == null and .total_in_bytes == null and
		(.reason | test("PCM does not support")))' a/run.json
	[[ ! -e a/link.csv && $(cut -d' ' -f1 /proc/modules) == "$modules" ]]
}

# bats test_tags=long
@test "a collector's file and totals land in the result folder" {
	PATH=$ROOT/tests/host/standins:$PATH tieremu run --out a -- sleep 2
	holds '.link | .tool == "pcm-numa" and .covered_s > 0 and
		(.remote_accesses / .covered_s / 1e6 | . > 0.99 and . < 1.01)' a/run.json
	tieremu link parse a --json | holds '.remote_accesses > 0'
}

@test "bad input is refused, and makes nothing" {
	refused 125 "more than the local tier.*ask for less" tieremu run --local 2G --out a -- true
	refused 125 'CPU 2 is not in the local tier' tieremu run --cpus 0-2 --out a -- true
	refused 125 'each need a CPU' tieremu run --cpus 0-1 --loi 10 --out a -- true
	[[ ! -e a ]]
	run -125 tieremu run -- tieremu run -- true
	[[ $output == *'jobs cannot nest'* ]]

	tieremu run --out a --link none -- true
	sums=$(cksum a/*)
	refused 125 'already holds results.*another --out' tieremu run --out a -- touch ran
	[[ $(cksum a/*) == "$sums" && ! -e ran ]]
}
