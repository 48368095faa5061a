# SPDX-License-Identifier: MIT
# up and down.
load ../guest

setup_file() {
	BEFORE=$(machine_state)
	export BEFORE
}

as_before() {
	diff <(echo "$BEFORE") <(machine_state)
}

teardown() {
	tieremu down --force && kernel_log_is_clean
}

# bats test_tags=both-kernels,long
@test "up leaves the remote node memory and no CPUs, a second up is refused, and down undoes all" {
	huge=$(</sys/kernel/mm/transparent_hugepage/enabled)
	tieremu up
	run numactl -H
	[[ $output == *$'node 1 cpus:\nnode 1 size: '[1-9]* ]]
	[[ $(</proc/sys/kernel/numa_balancing) == 1 ]]
	[[ $huge != *'[never]'* && $(</sys/kernel/mm/transparent_hugepage/enabled) == "$huge" ]]
	up=$(machine_state)
	refused 1 'up already.*tieremu down' tieremu up --thp always
	[[ $(machine_state) == "$up" ]]
	tieremu down
	as_before
}

@test "down leaves offline a CPU that was offline, and keep-one keeps one" {
	echo 0 >/sys/devices/system/cpu/cpu3/online
	tieremu up --native-latency 200ns --thp never
	grep -F '[never]' /sys/kernel/mm/transparent_hugepage/enabled
	tieremu down
	[[ $(</sys/devices/system/cpu/online) == 0-2 ]]
	echo 1 >/sys/devices/system/cpu/cpu3/online
	as_before

	tieremu up --remote-cpus keep-one --native-latency 200ns
	[[ $(</sys/devices/system/cpu/online) == 0-2 ]]
	tieremu run -- grep Cpus_allowed_list /proc/self/status | grep $'\t0-1$'
}

@test "up loads and mounts configfs where it must, and down takes that back too" {
	umount /sys/kernel/config
	rmmod configfs
	bare=$(machine_state)
	tieremu up --native-latency 200ns
	[[ -d "$CONFIG" ]]
	tieremu down
	after=$(machine_state)
	modprobe configfs
	mount -t configfs configfs /sys/kernel/config
	[[ $after == "$bare" ]]
}

@test "a failure after the CPUs went offline undoes the first half" {
	echo 0 >"$CGROUPS"/cgroup.max.descendants
	run tieremu up
	echo max >"$CGROUPS"/cgroup.max.descendants
	[[ $status -eq 1 && ${#lines[@]} -eq 1 && $output == *cgroup.max.descendants* ]]
	dmesg | grep 'CPU 3 is now offline'
	as_before
}

@test "down follows an up that was killed, and a plain rmmod" {
	tieremu up &
	eventually test -d "$CONFIG"
	kill -9 $! || true
	wait $! || true
	rmmod tieremu
	tieremu down
	as_before
}

# bats test_tags=long
@test "bad input to up changes nothing" {
	refused 1 'no node 5.*choose from 0-1' tieremu up --remote-node 5
	refused 1 'no lower.*--numa-balancing on' tieremu up --numa-balancing tiering
	strip --strip-debug -o other.ko "$MODULE"
	sed -i 's/vermagic=6/vermagic=5/' other.ko
	refused 1 'is for Linux 5.*run make' tieremu up --module other.ko
	cp "$ROOT/build/bin/tieremu" /tmp/tieremu-for-nobody
	refused 1 'needs root.*sudo' setpriv --reuid 65534 /tmp/tieremu-for-nobody up
	refused 1 'not cgroup v2.*unified_cgroup_hierarchy' unshare -m sh -c \
		"mount -t tmpfs none $CGROUPS && exec tieremu up"
	refused 125 'no remote tier.*tieremu up' tieremu run -- true
	as_before
}

@test "a live job stops rmmod and down; down --force kills it" {
	tieremu up --native-latency 200ns
	tieremu run --name busy --latency +1us -- sleep 100 &
	eventually pgrep -x sleep
	run ! rmmod tieremu
	[[ $output == *'in use'* ]]
	refused 1 "'busy' is still running.*--force" tieremu down
	tieremu down --force
	wait $! || status=$?
	[[ $status -eq 137 ]]
	as_before
}

# bats test_tags=long
@test "down waits for the helper of a killed run" {
	tieremu up --native-latency 200ns
	tieremu run -- sleep 100 3>&- &
	eventually pgrep -x sleep
	helper=$(pgrep -P $! -x tieremu)
	kill -STOP "$helper"
	kill -9 $!
	(sleep 2 && kill -CONT "$helper") &
	tieremu down
	as_before
}

# bats test_tags=long
@test "the uncore keeps its range, though the driver takes the last up's clock for its initial one" {
	cpu=root/sys/devices/system/cpu
	die=$cpu/intel_uncore_frequency/package_01_die_00
	mkdir -p $die
	ln -s /proc root
	ln -s /sys/{bus,fs,kernel,module} root/sys
	ln -s /sys/devices/system/node root/sys/devices/system
	ln -s /sys/devices/system/cpu/cpu[0-9] $cpu
	echo 800000 >$die/initial_min_freq_khz
	echo 1200000 >$die/min_freq_khz
	echo 2400000 | tee $die/initial_max_freq_khz >$die/max_freq_khz

	for mhz in 1500 800 2400; do
		TIEREMU_SYSROOT=$PWD/root tieremu up --native-latency 200ns --remote-uncore ${mhz}MHz
		[[ $(cat $die/m{in,ax}_freq_khz | xargs) == "${mhz}000 ${mhz}000" ]]
		# What the driver does when the socket's first CPU is back.
		for limit in min max; do cp $die/{,initial_}${limit}_freq_khz; done
		tieremu down
		[[ $(cat $die/m{in,ax}_freq_khz | xargs) == '1200000 2400000' ]]
	done
	TIEREMU_SYSROOT=$PWD/root refused 1 'give 800 to 2400 MHz' tieremu up --remote-uncore 700MHz
}

# bats test_tags=long
@test "measure times both tiers, and doctor finds the guest ready" {
	tieremu measure --cpus 0 --json |
		holds '.remote.nodes == [1] and ([.local, .remote] | all(.latency_ns > 0 and .bytes_per_s > 0))'
	tieremu doctor --json | holds .ready
	as_before
}
