# SPDX-License-Identifier: MIT
# Other people's pinnings, across up and down. CPUs 2 and 3 are the remote ones.
load ../guest

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir "$CGROUPS/other"
	mkfifo alive
	exec 7<>alive
	THREADS=() PROCESSES=()
	# One that fires all the time, and one that never does.
	mapfile -t IRQS < <(awk '/virtio0-(requests|config)/ { print "/proc/irq/" $1 + 0 "/smp_affinity_list" }' /proc/interrupts)
}

teardown() {
	exec 7>&-
	((${#PROCESSES[@]} == 0)) || kill "${PROCESSES[@]}"
	wait
	tieremu down --force
	pin_irqs 0
	rmdir "$CGROUPS/other"
	echo -cpuset >"$CGROUPS/cgroup.subtree_control"
	kernel_log_is_clean
}

# bystander CGROUP LIST...: adds its first thread, which is not pinned, and one for each LIST.
bystander() {
	local threads
	read -ra threads < <(echo 0 >"$CGROUPS/$1/cgroup.procs" && exec pinned "${@:2}" <alive 3>&- 7>&-)
	THREADS+=($! "${threads[@]}") PROCESSES+=($!)
}

# are_on LIST...: the CPUs that each thread may use, of those that are online.
are_on() {
	local thread line found=()
	for thread in "${THREADS[@]}"; do
		line=$(taskset -cp "$thread")
		found+=("${line##* }")
	done
	echo "on ${found[*]}, for $*"
	[[ ${found[*]} == "$*" ]]
}

pin_irqs() {
	for irq in "${IRQS[@]}"; do echo "$1" >"$irq"; done
}

irqs_are_on() {
	cat "${IRQS[@]}"
	[[ $(<"${IRQS[0]}") == "$1" && $(<"${IRQS[1]}") == "$1" ]]
}

up() {
	tieremu up --native-latency 200ns "$@"
}

# bats test_tags=both-kernels,long
@test "each thread and interrupt keeps its pinning, or has it back once its CPUs are" {
	bystander / 1 3
	bystander other 1 1,2 2,3 0,1
	pin_irqs 2
	up
	tieremu run --local 10M -- true
	are_on 0,1 1 0,1 0,1 1 1 0,1 0,1
	tieremu down
	are_on 0-3 1 3 0-3 1 1,2 2,3 0,1
	irqs_are_on 2
}

# bats test_tags=both-kernels,long
@test "a pinning that is set, changed or lifted in between stands" {
	echo +cpuset >"$CGROUPS/cgroup.subtree_control"
	bystander other 1 3 1
	pin_irqs 3
	up
	taskset -cp 1 "${THREADS[0]}"
	taskset -cp 0 "${THREADS[1]}"
	taskset -cp 0 "${THREADS[2]}"
	taskset -cp 0-3 "${THREADS[3]}"
	pin_irqs 1
	bystander other 0
	tieremu down
	are_on 1 0 0 0-3 0-3 0
	irqs_are_on 1
}

# bats test_tags=long
@test "pinnings stay where no CPU goes, and where the first run is what enables cpuset" {
	bystander other 1 1,2
	up --remote-cpus keep
	are_on 0-3 1 1,2
	tieremu down
	are_on 0-3 1 1,2

	insmod "$MODULE" remote_nodes=1 remote_cpus=keep
	tieremu run -- true
	grep cpuset "$CGROUPS/cgroup.subtree_control"
	are_on 0-3 1 1,2
	tieremu down
	are_on 0-3 1 1,2
}

# bats test_tags=long
@test "pinnings come back after an up that failed, one that was killed, and a plain rmmod" {
	echo +cpuset >"$CGROUPS/cgroup.subtree_control"
	bystander other 1 3
	echo 1 >"$CGROUPS/cgroup.max.descendants"
	run up
	echo max >"$CGROUPS/cgroup.max.descendants"
	[[ $status -eq 1 && $output == *cgroup.max.descendants* ]]
	are_on 0-3 1 3

	tieremu up 3>&- &
	until [[ $(</sys/devices/system/cpu/online) != 0-3 ]]; do :; done
	kill -9 $!
	wait $! || true
	tieremu down
	are_on 0-3 1 3

	up
	rmmod tieremu
	tieremu down
	are_on 0-3 1 3
}

# bats test_tags=long
@test "a task that was started while its parent's CPUs were away gets them too" {
	mkfifo go child
	(echo 0 >"$CGROUPS/other/cgroup.procs" && exec taskset -c 2,3 bash -c \
		'echo >child; read -r _ <go; sleep 600 & echo $! >child; exec sleep 600') 3>&- 7>&- &
	PROCESSES=($!)
	read -r _ <child
	up
	echo >go
	PROCESSES+=("$(<child)")
	THREADS=("${PROCESSES[@]}")
	are_on 0,1 0,1
	tieremu down
	are_on 2,3 2,3
	kill "${PROCESSES[@]}"
	PROCESSES=()
	eventually grep -q 'populated 0' "$CGROUPS/other/cgroup.events"
}
