# SPDX-License-Identifier: MIT
# Jobs that span two nodes, each with its own kernel and module. The last test ends the second node.
# shellcheck disable=SC2016,SC2154
load ../guest/slurm

export PATIENCE=300
LAMMPS=(lmp -nocite -log none -in melt.lammps)
SPAN=(-p both -N2 -n4)

# on_two CODE: as root, with the functions of slurm.bash.
on_two() {
	rm -f /shared/status-two
	echo "$1" >/shared/draft && mv /shared/draft /shared/question
	eventually test -s /shared/status-two
	cat /shared/answer
	return "$(</shared/status-two)"
}

both_are_clean() {
	eventually node_is idle
	no_steps
	on_two 'no_steps && kernel_log_is_clean && ! pgrep "lmp|tieremu"'
}

# By the kernel's own count of the runs' cgroups.
LOCAL_BYTES='find /sys/fs/cgroup -path "*/tieremu/slurm-*" -name memory.numa_stat |
	xargs awk "/^(anon|shmem) / { sum += substr(\$2, 4) } END { print sum }"'

@test "LAMMPS on two nodes gives the same answer, each node's cap holds, and one report covers it" {
	cp "$ROOT/tests/cluster/melt.lammps" . && touch go
	as member srun "${SPAN[@]}" --mpi=pmix "${LAMMPS[@]}" | grep ^energy >plain
	rm go computed
	as member srun "${SPAN[@]}" --mpi=pmix --tier-local=30M --tier-latency=+1us \
		tieremu run --out out -- "${LAMMPS[@]}" >said &
	eventually test -e computed
	for bytes in "$(eval "$LOCAL_BYTES")" "$(on_two "$LOCAL_BYTES")"; do
		echo "# a node has $bytes bytes local, of $((30 * MIB))" >&3
		between $((30 * MIB * 98 / 100)) $((30 * MIB * 102 / 100)) "$bytes"
	done
	touch go
	wait $!
	grep ^energy said | cmp - plain
	gojq -s . out/rank-*/run.json | holds 'map(.slurm.node) == ["one", "one", "two", "two"] and
		all(.cap_held and .peak_remote_bytes > .peak_local_bytes / 4 and .owed_ns > 0)'
	as member tieremu report --json out | holds '.folders[0] | (.nodes | map(.ranks) == [[0, 1], [2, 3]]) and
		.missing_ranks == [] and (.ranks | length == 4) and .slowest_rank == (.ranks | max_by(.delay_s).number)'
	both_are_clean
}

@test "the ranks of an mpirun within a job each get a run, on either node" {
	as member sbatch --wait "${SPAN[@]}" -o job.out --tier-local=32M --wrap '
		mpirun tieremu run --out out -- pages --size 48M >reports'
	(($(wc -l <reports) == 4))
	while read -r line; do local_between 14 16 "$line"; done <reports
	as member tieremu report --json out |
		holds '.folders[0] | (.nodes | map([.name, .ranks]) == [["one", [0, 1]], ["two", [2, 3]]]) and .failures == []'
	both_are_clean
}

@test "an mpirun under tieremu that reaches the other node gives no figure" {
	as member sbatch --wait "${SPAN[@]}" -o job.out --tier-local=max --wrap '
		tieremu run --local 32M --out out -- mpirun tieremu-chase --size 48M --duration 2s'
	holds '.cap_held == false and (.reasons.cap_held | test("^2 ranks ran on other nodes")) and
		(.ranks | map(.rank) == [0, 1])' out/run.json
	both_are_clean
}

@test "a study gives each run both nodes, and takes the time of its slowest rank" {
	as member tieremu study --slurm --partition both --nodes-per-run 2 --ranks-per-node 2 --local 25% --latency +2us \
		--repeat 2 --link none --out out -- sh -c 'exec tieremu-chase --size $((80 + 32 * (SLURM_PROCID == 3)))M --steps 1000000'
	gojq -s . out/runs/*/trial.json | holds "all(.state == \"ok\") and (map(.role) | unique == [\"baseline\", \"footprint\", \"point\"]) and
		all(.footprint_bytes / $MIB | . > 352 and . < 364)"
	for run in out/runs/*/; do
		gojq -s . "$run"rank-*/run.json "$run/trial.json" | holds '(.[:4] | map(.slurm.node)) == ["one", "one", "two", "two"] and
			(.[4].role == "footprint" or .[4].wall_s > 0.9 * (.[:4] | map(.wall_s) | max))'
	done
	gojq -s . out/runs/*/rank-*/run.json | holds "map(.settings.local_bytes | values / $MIB | round) == [20, 20, 20, 28, 20, 20, 20, 28]"
	as member tieremu report --json out | holds '.folders[0].points | any(.slowdown > 1.2)'
	both_are_clean
}

# waiting_ranks: starts four ranks that run until they are ended, and sets job.
waiting_ranks() {
	job=$(as member sbatch --parsable "${SPAN[@]}" -o job.out --no-requeue --tier-local=32M --tier-latency=+1us --wrap '
		srun tieremu run --out out -- sh -c "touch begun-\$SLURM_PROCID; exec tieremu-chase --size 48M --duration 10min"')
	eventually ls begun-{0,1,2,3}
}

@test "a job that is cancelled leaves both nodes clean, and a result from each rank" {
	waiting_ranks
	as member scancel "$job"
	both_are_clean
	gojq -s . out/rank-*/run.json | holds 'length == 4 and all(.state == "finished" and .exit_status == 143)'
}

@test "a node that dies leaves the other clean, and the report says which ranks were lost" {
	waiting_ranks
	on_two 'kernel_log_is_clean && systemd-run --on-active=1 --timer-property=AccuracySec=100ms poweroff -ff'
	is_over() { [[ $(squeue -ho %T -j "$job") != RUNNING ]]; }
	eventually is_over
	eventually no_steps
	run -1 pgrep tieremu
	as member tieremu report --json out | holds '.folders[0] | (.failures | map(select(.state == "unfinished").run)) == ["rank 2", "rank 3"]'
	gojq -s . out/rank-{0,1}/run.json | holds 'all(.state == "finished")'
	# The teardown waits for every node of this partition.
	scontrol update PartitionName=both Nodes=one
}
