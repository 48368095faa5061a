# SPDX-License-Identifier: MIT
# --policy hot, by the program's own move_pages(2). `hot_set` fails if it has lost an update.
# shellcheck disable=SC2016 # jq's variables
load up

hot() {
	tieremu run --local 100M --policy hot "$@"
}

# On a busy host, a move waits for guest CPUs that are not running. `make bench` has the time.
PATIENT=(--until-local --time $((120 * SLOWNESS))s)

# bats test_tags=both-kernels
@test "a hot array that was touched last becomes local, and so does the next, within the cap" {
	hot --out a --link none -- hot_set --mib 200 "${PATIENT[@]}" 160-200 110-150 >parts
	gojq -s . parts | holds 'length == 2 and
		all(.first_share < 0.1 and .share >= 0.9 and .most_local_mib > 90 and .most_local_mib < 102)'
	holds "[.promoted_bytes, .demoted_bytes | . / $MIB] as \$moved | .cap_held and
		(.peak_local_bytes / $MIB | . > 98 and . < 102) and .settings.policy == \"hot\" and (\$moved | all(. > 68 and . < 100))" a/run.json
	[[ $(tail -n 1 a/moves.csv | cut -d, -f2,3) == $(gojq -r '"\(.promoted_bytes),\(.demoted_bytes)"' a/run.json) ]]
}

@test "uniform access moves next to nothing" {
	hot --json -- hot_set --mib 200 --time 6s 0-200 2>result | holds '.share > 0.48 and .share < 0.51'
	holds ".promoted_bytes < 2 * $MIB and .demoted_bytes < 2 * $MIB" result
}

# bats test_tags=long,unchecked
@test "moves keep to their rate, and to the modelled link" {
	hot --policy-rate 2MB/s --json -- hot_set --mib 200 --time 10s 160-200 2>result
	holds '.promoted_bytes / .wall_s | . > 1e6 and . < 2.1e6' result
	hot --bandwidth 2MB/s --json -- hot_set --mib 200 --time 10s 160-200 2>result
	holds '.link_bytes > .promoted_bytes and (.promoted_bytes / .wall_s | . > 1e5 and . < 2.1e6)' result
}

# bats test_tags=long
@test "a profile and the policy share the probes" {
	tieremu profile --modes heat --local 100M --policy hot --out a --link none -- \
		hot_set --mib 200 "${PATIENT[@]}" 160-200 | holds '.share >= 0.9'
	[[ $(wc -l <a/heat.csv) -gt 10 ]]
	holds ".promoted_bytes > 34 * $MIB and .promoted_bytes < 50 * $MIB" a/run.json
}

# bats test_tags=long
@test "a cap that is lowered holds at once" {
	hot --name shrunk --interval 10s -- hot_set --mib 200 --time $((4 * SLOWNESS))s 120-200 120-200 120-200 >parts 3>&- &
	PATIENCE=$((30 * SLOWNESS)) eventually test -s parts
	tieremu set shrunk --local 50M
	wait $!
	gojq -s . parts | holds '.[2].most_local_mib | . > 48 and . < 51'
}

# bats test_tags=long
@test "a process that has left the job keeps its pages where they are" {
	mkdir "$CGROUPS"/away
	hot --json -- sh -c 'hot_set --mib 200 --time $1s 0-40 160-200 >parts &
		until test -s parts; do sleep 0.1; done; echo $! >$0/away/cgroup.procs; wait $!' "$CGROUPS" $((4 * SLOWNESS)) 2>result
	rmdir "$CGROUPS"/away
	gojq -s . parts | holds '.[1].share < 0.1'
}

# bats test_tags=long
@test "a run that is killed among its moves leaves nothing, and a program that outlives them is whole" {
	tieremu run --name mover --local 100M --policy hot --policy-rate 4MB/s --out a --link none -- \
		sh -c 'hot_set --mib 200 --time $0s 160-200 && echo yes >intact' $((10 * SLOWNESS)) 3>&- &
	PATIENCE=$((30 * SLOWNESS)) eventually grep -q ',[1-9][0-9]*$' a/moves.csv
	# Or the helper would kill them with the run.
	kill -STOP $!
	xargs -n 1 <"$CGROUPS"/tieremu/mover/cgroup.procs sh -c 'echo $1 >$0/cgroup.procs' "$CGROUPS"
	kill -KILL $!
	eventually no_jobs
	PATIENCE=$((30 * SLOWNESS)) eventually test -s intact
}

@test "a policy that cannot be had is refused with the remedy" {
	refused 125 'boot with memmap=[0-9]+M%[0-9]+M-1\+0xefffffff .*memhp_default_state=offline$' \
		tieremu run --local 100M --policy kernel -- touch ran
	echo always >/sys/kernel/mm/transparent_hugepage/enabled
	run tieremu run --local 100M --policy hot --thp keep -- touch ran
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	[[ $status == 125 && $output == *"give '--thp never'"* ]]
	echo 1 >/proc/sys/kernel/numa_balancing
	run hot -- touch ran
	echo 0 >/proc/sys/kernel/numa_balancing
	[[ $status == 125 && $output == *'without --numa-balancing' && ! -e ran ]]
}
