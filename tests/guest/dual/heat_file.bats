# SPDX-License-Identifier: MIT
# Which job and which processes /dev/tieremu-heat shows, and to whom.
load ../guest

HEAT=/dev/tieremu-heat

setup() {
	insmod "$MODULE" remote_nodes=1 remote_cpus=keep
	echo +memory >"$CGROUPS"/cgroup.subtree_control
	mkdir "$CGROUPS"/a "$CONFIG"/jobs/first
	echo /a >"$CONFIG"/jobs/first/cgroup
}

teardown() {
	exec 9<&-
	rmdir "$CONFIG"/jobs/* "$CGROUPS"/a
	rmmod tieremu
	has_systemd || echo -memory >"$CGROUPS"/cgroup.subtree_control
	kernel_log_is_clean
}

# chase_in_job [PREFIX...]: leaves the process's number in CHASED.
chase_in_job() {
	(echo 0 >"$CGROUPS"/a/cgroup.procs && exec "$@" tieremu-chase --size 4M --duration 400ms) 3>&- &
	CHASED=$!
	wait "$CHASED"
}

pid_of_next_round() {
	dd bs=8K count=1 status=none <&9 | od -An -j72 -N4 -td4
}

# bats test_tags=both-kernels,long
@test "a path names the live job, and numbers are those of the present reader's PID namespace" {
	rmdir "$CGROUPS"/a
	mkdir "$CGROUPS"/a "$CONFIG"/jobs/second
	echo /a >"$CONFIG"/jobs/second/cgroup
	unshare --pid --fork sh -c "echo 0 /a >$HEAT"

	exec 9<>$HEAT
	echo 0 /a >&9
	chase_in_job
	(($(pid_of_next_round) == CHASED))
}

# bats test_tags=long
@test "a user sees their own program, unless it was handed a capability" {
	exec 9<>$HEAT
	echo 4321 /a >&9
	chase_in_job setpriv --reuid 4321 --inh-caps +net_raw --ambient-caps +net_raw
	(($(wc -c <&9) == 0))
	chase_in_job setpriv --reuid 4321
	(($(pid_of_next_round) == CHASED))
}
