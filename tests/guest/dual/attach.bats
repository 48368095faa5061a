# SPDX-License-Identifier: MIT
load up

@test "attach --pid caps what a process allocates next, and detach sends it back" {
	hold pages --size 100M --stay
	home=$(<"/proc/$HELD/cgroup")
	tieremu attach --name shell --pid "$HELD" --local 30M --json |
		holds ".uncounted_bytes / $MIB | . >= 100 and . < 110"
	ask again | local_between 29 31
	tieremu status --json | holds ".jobs[0] | .name == \"shell\" and
		.settings.local_bytes == 30 * $MIB and (.remote_bytes / $MIB | . > 69 and . < 72)"
	refused 1 "in the job 'shell' already" tieremu attach --name other --pid "$HELD"

	tieremu detach shell
	[[ $(<"/proc/$HELD/cgroup") == "$home" ]]
	ask again | local_between 100 100
	let_go
	no_jobs
}

# bats test_tags=long
@test "attach --cgroup moves the excess out, and caps a large tree of cgroups as one" {
	mkdir -p "$CGROUPS"/box/{1..300}
	echo +memory >"$CGROUPS/box/cgroup.subtree_control"
	hold sh -c "echo 0 >$CGROUPS/box/300/cgroup.procs; exec pages --size 100M --stay"
	tieremu attach --name box --cgroup "$CGROUPS/box" --local 30M
	ask | local_between 29 31
	ask again | local_between 28 31
	refused 1 'overlaps the job' tieremu attach --name inner --cgroup /box/1
	tieremu detach box
	let_go
	rmdir "$CGROUPS"/box/{1..300} "$CGROUPS/box"
}

@test "what cannot be attached, set or detached is refused, and leaves no job" {
	mkdir -p "$CGROUPS/outer/bare"
	refused 1 'no memory controller.*subtree_control' tieremu attach --name a --cgroup /outer/bare
	echo 0 >"$CGROUPS/outer/cpuset.mems"
	refused 1 'add it to cpuset.mems' tieremu attach --name a --cgroup /outer
	rmdir "$CGROUPS/outer/bare" "$CGROUPS/outer"
	refused 1 'no cgroup' tieremu attach --name a --cgroup /../..
	refused 1 'no process' tieremu attach --name a --pid 4000000
	refused 1 'cannot move process 2' tieremu attach --name a --pid 2
	refused 1 "no job 'a'" tieremu set a --local 1M
	refused 1 "no job 'a'" tieremu detach a
	no_jobs
}
