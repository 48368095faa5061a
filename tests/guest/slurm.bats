# SPDX-License-Identifier: MIT
# The SPANK plugin, under Debian's Slurm. Each test ends with the node idle, and nothing left on it.
# shellcheck disable=SC2016,SC2154
load slurm

@test "a job of a user with no root gets its cap and its latency, and so do its steps" {
	as member sbatch -n2 -o job.out --tier-local=32M --tier-latency="+${TEST_LATENCY_NS}ns" --wrap '
		pages --size 96M >script; srun -n1 pages --size 96M >step
		slower >extra; touch over'
	eventually test -e step
	eventually test -e over
	local_between 28 32 <script
	local_between 28 32 <step
	was_delayed extra
}

@test "a job that asks for nothing is left alone, and is told how to get a run" {
	run -125 as other srun sh -c "ls $CONFIG/jobs; tieremu run -- true"
	[[ $output == 'tieremu: a job needs root'*'--tier-local=max'* ]]
}

@test "after scancel the node is as before, whatever the job was doing" {
	before=$(machine_state)
	# With --core-spec=0 it is given the remote CPUs too.
	job=$(as member sbatch --parsable --exclusive --core-spec=0 -o job.out --tier-local=32M --tier-latency=+1us --wrap '
		tieremu run --mode paged --pool 64M --latency 100us --bandwidth 1GB/s -- tieremu-chase --size 48M --duration 5min')
	has_paged() { grep -qs '^pool_reads [1-9]' "$CONFIG/jobs/slurm-$job".batch-run-*/stats; }
	eventually has_paged
	[[ $(</proc/"$(pgrep -x tieremu-chase)"/cgroup) == *"/job_$job/step_batch/user/task_0/tieremu/slurm-"* ]]
	grep 'CPU 2-3 is in the remote tier' job.out
	refused 1 'still running' tieremu down
	as member scancel "$job"
	eventually node_is idle
	diff <(echo "$before") <(machine_state)
	[[ $(<"$CONFIG"/link_bytes_per_s) == max ]]
	run -1 pgrep -x tieremu-chase
}

# bats test_tags=long
@test "a bad request fails its job, says why, and leaves the node in service" {
	run ! as member sbatch --tier-local=10 --wrap true
	[[ $output == *'--tier-local: '*unit* ]]
	fails() {
		run -125 as "${WHO:-member}" srun "${@:2}" touch ran
		[[ $output == *"tieremu: "*$1* && ! -e ran ]]
	}
	fails 'at most +5' --tier-latency=+6us
	fails 'at least 4' --tier-local=1M
	fails "more than the local tier's" --tier-local=9T
	WHO=other fails "for the group 'tiers'" --tier-local=1G
	as member sbatch -o job.out --tier-local=25% --wrap 'touch ran'
	eventually grep -s 'Add --tier-footprint' job.out
	plugin max-latenzy=1us
	fails 'plugstack.conf is wrong' --tier-local=max
	[[ $(scontrol -o show jobs) == *JobState=FAILED*ExitCode=125* ]]
}

@test "a run in a step has the step's limits, and only what the step may have" {
	run -0 as member srun -c1 --tier-local=25% --tier-footprint=128M --tier-latency=+1us sh -c '
		tieremu run --out a -- pages --size 128M >inside
		tieremu run --latency +6us -- true; tieremu run --reserve 30M --local 32M -- true
		tieremu run --cpus 1 -- true; tieremu run --mode paged -- true
		tieremu run -- tieremu run -- true
		until [ -d /sys/kernel/config/tieremu/jobs/slurm-$SLURM_JOB_ID.0 ]; do sleep 0.1; done
		pages --size 96M >after'
	[[ $output == *'at most +5'*'at least 4'*"not all this step's"*'submit with --exclusive'*'cannot nest'* ]]
	local_between 30 32 <inside
	local_between 28 32 <after
	holds '.settings.extra_latency_ns == 1000 and .slurm.tasks == 1' a/run.json
}

@test "a run has only the GPU of its task" {
	as member srun -n2 --gpus-per-task=1 --tier-local=max tieremu run -- sh -c '
		for gpu in 0 1; do true 2>/dev/null </dev/gpu$gpu && echo $SLURM_PROCID has $gpu; done; true' >seen
	diff <(sort seen) - <<<$'0 has 0\n1 has 1'
}

@test "Slurm accounts for a run, suspends it, and signals and kills its task" {
	cat >task <<-'TEXT'
		trap 'touch signalled' USR1
		trap '' TERM
		# Slurm 22.05 counts a huge page twice.
		sleep 300 | tieremu run --thp never -- pages --size 96M --stay >ready &
		while :; do wait; done
	TEXT
	as member srun --acctg-freq=task=1 --tier-local=max bash task &
	eventually test -s ready
	job=$(squeue -ho %i)
	events=$CGROUPS$(cut -d: -f3 "/proc/$(pgrep -x pages)/cgroup")/cgroup.events
	is_counted() { rss=$(sstat -nP --noconvert -o MaxRSS -j "$job.0") && ((${rss:-0} > 96 * MIB)); }
	eventually is_counted
	between $((96 * MIB)) $((128 * MIB)) "$rss"
	scontrol suspend "$job"
	eventually grep 'frozen 1' "$events"
	scontrol resume "$job"
	eventually grep 'frozen 0' "$events"
	as member scancel --signal=USR1 "$job.0"
	eventually test -e signalled
	as member scancel --signal=KILL "$job.0"
	eventually node_is idle
	run -1 pgrep -f 'bash task|^pages'
}

# bats test_tags=long
@test "a step within a batch job may model the link, and a job may hold only so many runs" {
	as member sbatch --exclusive -o job.out --tier-local=max --wrap '
		srun tieremu run --bandwidth 1GB/s -- cat /sys/kernel/config/tieremu/link_bytes_per_s >during
		cat /sys/kernel/config/tieremu/link_bytes_per_s >after
		for run in 1 2 3 4 5 6 7 8; do tieremu run -- sleep 300 & done; wait'
	eventually test -s after
	[[ $(<during) == 1000000000 && $(<after) == max ]]
	eventually grep 'has 8 steps and runs on the node already' job.out
}

@test "the ranks of a step divide its cap, and their profiles merge into one report" {
	as member srun -n2 --tier-local=32M tieremu profile --modes footprint,heat --out out -- pages --size 64M >ranks
	(($(wc -l <ranks) == 2))
	while read -r line; do local_between 14 16 "$line"; done <ranks
	gojq -s . out/rank-{0,1}/run.json |
		holds 'map(.slurm.rank) == [0, 1] and all(.heat.source == "module") and .[0].settings.cpus != .[1].settings.cpus'
	as member tieremu report --json out |
		holds ".folders[0] | .kind == \"ranks\" and (.totals.peak_bytes / $MIB | . > 127 and . < 136) and
			.missing_ranks == []"
}

# bats test_tags=long
@test "a study spreads over the nodes, and compares each run with a baseline from its own" {
	as member tieremu study --slurm --partition both --nodes 2 --footprint 64M --local 25% --latency +4us \
		--repeat 2 --link none --no-calibrate --no-report --out out -- tieremu-chase --size 64M --steps 200000
	gojq -s . out/runs/*/trial.json | holds 'all(.state == "ok") and
		(group_by(.block) | map([(map(.node) | unique), (map(.role) | sort)]) | sort) ==
		[[["one"], ["baseline", "point"]], [["two"], ["baseline", "point"]]]'
	gojq -s . out/runs/*/run.json | holds '(map(.delay_ns > 0) | sort) == [false, false, true, true] and
		all(.[] | select(.delay_ns > 0); .owed_ns == 4000 * .remote_accesses)'
}

# bats test_tags=long
@test "a step whose server is killed is cleared by the next" {
	as member sbatch -o job.out --tier-local=32M --wrap 'touch begun; sleep 300'
	eventually test -e begun
	kill -KILL "$(pgrep -x tieremu)"
	scancel --user member
	eventually node_is idle
	as member srun --tier-local=32M pages --size 96M | local_between 28 32
}

# bats test_tags=long
@test "a step whose server is killed during a run ends, and leaves nothing" {
	as member sbatch -o job.out --tier-local=32M --wrap 'tieremu run -- sh -c "touch begun; sleep 300"'
	eventually test -e begun
	kill -KILL "$(pgrep -xo tieremu)"
	eventually node_is idle
	as member srun --tier-local=max true
}

# bats test_tags=long
@test "rmap-job runs a memory server on one node and the program on the other, with no plugin flag" {
	install "$ROOT/scripts/rmap-job" .
	as other sbatch --wait -p both --nodes 2 -o job.out rmap-job 1 256M \
		--local 4M --min-size 1M --timeout 1min --out a -- tieremu-triad --size 8M --steps 300000
	holds '.slurm.node == "two" and (.settings.rmap.servers | length) == 1 and .swap_in_bytes > 0' a/run.json
	eventually node_is idle
	run -1 pgrep -x rmap-server
	run -1 compgen -G 'rmap.*'
}
