# SPDX-License-Identifier: MIT
# MPI ranks on one node, with no Slurm: within one job, and as a job each.
# shellcheck disable=SC2016
load up

@test "each rank within a job is shown, and the one that is all remote is the slowest" {
	tieremu run --local 48M --latency +2us --out out -- mpiexec.mpich -n 2 sh -c '
		if [ $PMI_RANK = 0 ]; then exec acts first=40M touch start=a skew=3s stop where; fi
		until [ $(sed -n "s/^local_bytes //p" /sys/kernel/config/tieremu/jobs/*/stats) -gt 41000000 ]; do sleep 0.1; done
		exec acts second=8M touch first=40M touch skew=2s' >/dev/null 2>summary
	holds '.slowest_rank == 1 and (.ranks | map(.rank) == [0, 1] and .[0].remote_share < 0.1 and
		.[1].remote_share > 0.8 and .[1].delay_ns > 5 * .[0].delay_ns) and
		((.ranks | map(.remote_accesses) | add) / .remote_accesses | . > 0.9 and . <= 1)' out/run.json
	grep 'rank 1 .*delayed by.*the slowest' summary
}

@test "under mpirun, each rank has a cap and a folder of its own" {
	mpiexec.mpich -n 2 tieremu run --name solver --local 16M --out out -- pages --size 48M >reports
	(($(wc -l <reports) == 2))
	while read -r line; do local_between 15 17 "$line"; done <reports
	gojq -s . out/rank-{0,1}/run.json |
		holds 'map([.name, .mpirun.rank, .mpirun.tasks, .slurm]) == [["solver-0", 0, 2, null], ["solver-1", 1, 2, null]]'
	no_jobs
}

@test "a shared folder that fills up costs only the results that did not fit" {
	mkdir disk && mount -t tmpfs -o size=256k full disk
	run -125 mpiexec.mpich -n 2 tieremu run --link none --local 16M --out disk/out -- sh -c '
		[ $PMI_RANK = 0 ] || { until grep -qs finished disk/out/rank-0/run.json; do sleep 0.1; done; sleep 1; cat /dev/zero >disk/hog; true; }'
	cp -r disk/out . && umount disk
	[[ $output == *'cannot write run.json in disk/out/rank-1'*'make room'* ]]
	gojq -s 'map(.state)' out/rank-{0,1}/run.json | holds '. == ["finished", "running"]'
	no_jobs
}
