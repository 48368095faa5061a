# SPDX-License-Identifier: MIT
# A user gains nothing but a job: the limits of their cgroup hold, and sudo gives only what its lines say.
# shellcheck disable=SC2016,SC2154 # the inner shells expand these; bats sets stderr
load up

TREE=/tmp/rights
BOX=$CGROUPS/box

# `plain` may have jobs, and `trusted` the node too, by the shipped lines. `verbs` may use some verbs.
install_tree() {
	mkdir -p $TREE/bin
	cp "$ROOT"/build/bin/{tieremu,lbench} "$ROOT/build/tests/bin/pages" $TREE/bin
	chmod -R a+rX $TREE
	printf '%s:*:%d:65534::/tmp:/bin/sh\n' plain 4401 trusted 4402 verbs 4403 admin 4404 >>/etc/passwd
	printf '%s\n' tieremu:*:4410:plain,trusted tieremu-node:*:4411:trusted >>/etc/group
	{
		sed "s|@PREFIX@|$TREE|" "$ROOT/packaging/sudoers.in"
		printf "verbs ALL=(root) NOPASSWD: $TREE/bin/tieremu %s *\n" attach set detach up
		echo 'admin ALL=(root) NOPASSWD: ALL'
	} | install -m 440 /dev/stdin $TREE/sudoers
}

setup() {
	[[ -d $TREE ]] || install_tree
	mount --bind $TREE/sudoers /etc/sudoers
	install -d -m 777 "$TREE/$BATS_TEST_NUMBER"
	cd "$TREE/$BATS_TEST_NUMBER" || return
	PATH=$TREE/bin:$PATH
	mkdir "$BOX"
	WHERE=$BOX
}

# rmdir fails if a nest or a leaf was left.
teardown() {
	umount /etc/sudoers
	echo 1 >"$BOX/cgroup.kill"
	eventually grep -q 'populated 0' "$BOX/cgroup.events"
	[[ -z $(<"$BOX/cgroup.subtree_control") ]] && rmdir "$BOX" && no_jobs && kernel_log_is_clean
}

# as USER CMD...: in the cgroup $WHERE, or its leaf.
as() (
	become "$@"
)

become() {
	echo 0 2>/dev/null >"$WHERE/cgroup.procs" || echo 0 >"$WHERE/tieremu-leaf/cgroup.procs"
	exec setpriv --reuid "$1" --regid 65534 --init-groups "${@:2}"
}

# sleeper USER [CMD...]: leaves $! asleep.
sleeper() {
	become "$@" sleep $((300 * SLOWNESS)) 3>&- &
	eventually grep -qx sleep "/proc/$!/comm"
}

cgroup_is() {
	[[ $(<"/proc/$1/cgroup") == "0::$2" ]]
}

pinned_to() {
	grep -x "Cpus_allowed_list:.$2" "/proc/$1/status"
}

@test "a user's memory and CPUs are limited for all their jobs together" {
	echo 100M >"$BOX/memory.max"
	echo 1 >"$BOX/cpuset.cpus"
	hold become plain tieremu run --name first --local 10M -- pages --size 35M --stay
	local_between 9 11 "$REPORT"
	[[ $(<"$BOX/tieremu/first/cpuset.cpus.effective") == 1 ]]
	cgroup_is "$HELD" /box/tieremu-leaf
	run -137 as plain tieremu run -- pages --size 80M
	oom_kills_were_in_cgroups
	ask | local_between 9 11
	let_go
	as plain tieremu run -- pages --size 80M | local_between 80 80
	refused 125 'not all allowed by the cgroup /box; choose from 1' as plain tieremu run --cpus 0 -- true
}

# bats test_tags=both-kernels
@test "a job goes below the last limit, and its neighbours keep their pinning and get their cgroup back" {
	mkdir -p "$BOX/slice/session"
	echo 9 >"$BOX/slice/cgroup.max.descendants"
	WHERE=$BOX/slice sleeper admin taskset -c 1
	neighbour=$!
	WHERE=$BOX/slice/session
	hold become plain tieremu run --name a -- sh -c 'sleep 300 <&- >&- & echo $!; read -r _ || :'
	cgroup_is "$REPORT" /box/slice/tieremu/a
	pinned_to $neighbour 1
	let_go
	cgroup_is "$REPORT" /box/slice/session
	cgroup_is $neighbour /box/slice
	pinned_to $neighbour 1
	kill $neighbour "$REPORT"
	eventually rmdir "$WHERE"
	eventually rmdir "$BOX/slice"
}

# bats test_tags=long
@test "attach keeps a process within its limits, and takes only the caller's own" {
	echo 64M >"$BOX/memory.max"
	sleeper plain
	other=$!
	sleeper verbs
	own=$!
	refused 1 "process $other is not yours" as verbs sudo tieremu attach --name a --pid $other
	refused 1 'cgroup /box is not yours' as verbs sudo tieremu attach --name a --cgroup /box
	as verbs sudo tieremu attach --name own --pid $own
	cgroup_is $own /box/tieremu/own
	as admin sudo tieremu attach --name other --pid $other
	cgroup_is $other /box/tieremu/other
	refused 1 "job 'other' is not yours" as verbs sudo tieremu set other --latency +90us
	refused 1 "job 'other' is not yours" as verbs sudo tieremu detach other
	refused 1 'link affects the whole node' as verbs sudo tieremu set own --bandwidth 1GB/s
	as verbs sudo tieremu detach own
	tieremu detach other
	cgroup_is $own /box
	cgroup_is $other /box
}

@test "the shipped sudoers lines give the whole node to one group only" {
	refused 125 'waste affects the whole node.*node-wide' as plain tieremu run --cap-by waste --local 20M -- touch ran
	refused 125 'link affects the whole node' as plain tieremu run --bandwidth 1GB/s -- touch ran
	refused 125 'paged mode affects the whole node' as plain tieremu run --mode paged --local 20M -- touch ran
	refused 125 'loi.* affects the whole node' as plain tieremu run --loi 10 -- touch ran
	[[ ! -e ran ]]
	as plain tieremu run --out a -- true
	holds '.exit_status == 0 and (.link.reason | test("whole node"))' a/run.json
	[[ $(as trusted tieremu run --bandwidth 1GB/s -- cat "$CONFIG/link_bytes_per_s") == 1000000000 ]]
}

# bats test_tags=long
@test "root runs no collector from a user's PATH, and loads no module of theirs" {
	printf '#!/bin/sh\ntouch %s/ran\n' "$PWD" | install /dev/stdin pcm-numa
	as trusted env PATH="$PWD:$PATH" tieremu run --out a --link pcm-numa -- true
	holds '.link.reason | test("PCM does not support")' a/run.json
	[[ ! -e ran ]]

	install -o verbs "$MODULE" mine.ko
	tieremu down
	refused 1 "--module takes all of root's rights" as verbs sudo tieremu up --module mine.ko
	as admin sudo tieremu up --native-latency 200ns --module mine.ko
}

# bats test_tags=long
@test "injectors and the self-test's jobs stay within the caller's limits" {
	echo 700M >"$BOX/memory.max"
	run -0 as trusted tieremu run --loi 10 -- sh -c 'cat /proc/$(pgrep -x lbench)/cgroup'
	[[ $output == *0::/box/tieremu/injectors-* ]]
	echo 1 >"$BOX/cpuset.cpus"
	become root tieremu selftest 3>&- &
	eventually grep -s . "$BOX/tieremu/selftest-1/cgroup.procs"
	[[ $(<"$BOX/tieremu/selftest-1/cpuset.cpus") == 1 ]]
	kill $!
	wait $! || status=$?
	[[ $status -eq 1 && ! -e $BOX/tieremu-leaf ]]
}

# bats test_tags=long
@test "where a job cannot stay within the limits, it is refused and nothing is left" {
	sleeper plain
	echo 1 >"$BOX/cgroup.max.descendants"
	refused 125 'within the limits of the cgroup /box' as plain tieremu run -- touch ran
	echo max >"$BOX/cgroup.max.descendants"
	echo 0 >"$BOX/memory.swap.max"
	refused 125 'needs swap, and the cgroup /box' as trusted tieremu run --mode paged --local 20M -- touch ran
	echo 0 >"$BOX/cpuset.mems"
	refused 125 'may not use node 1' as plain tieremu run -- touch ran
	echo 1 >"$BOX/cpuset.mems"
	refused 125 'no memory of the local tier' as plain tieremu run -- touch ran
	[[ ! -e ran ]]
	cgroup_is $! /box
}

# bats test_tags=long
@test "killing a user's cgroup ends their job, and down undoes the nest of a killed helper" {
	echo 64M >"$BOX/memory.max"
	become plain tieremu run --name a -- sleep 300 3>&- &
	eventually grep -s . "$BOX/tieremu/a/cgroup.procs"
	echo 1 >"$BOX/cgroup.kill"
	eventually test ! -e "$BOX/tieremu-leaf"

	sleeper admin
	neighbour=$!
	become plain tieremu run --name a -- sleep 300 3>&- &
	eventually grep -s . "$BOX/tieremu/a/cgroup.procs"
	kill -9 "$(pgrep -f 'tieremu run-helper')" $!
	cgroup_is $neighbour /box/tieremu-leaf
	tieremu down
	cgroup_is $neighbour /box
	[[ $(<"$BOX/memory.max") == $((64 * MIB)) ]]
	"$ROOT/build/bin/tieremu" up --native-latency 200ns
}
