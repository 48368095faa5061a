# SPDX-License-Identifier: MIT
# The module without the command.
load ../guest

# The code blocks of one section of the README.
readme_blocks() {
	sed -n "/^## $1/,/^## /p" "$ROOT/README.md" | awk '/^```/ { code = !code; next } code'
}

fails_with() {
	run ! bash -c "echo '$3' >'$CONFIG/$2'"
	[[ $output == *"$1"* ]]
}

@test "the README's plain route, as printed" {
	before=$(machine_state)
	ln -s "$ROOT/build" build
	ln -s "$ROOT/build/tests/bin/pages" app
	run -0 bash -ec "$(readme_blocks 'Without the command')"
	local_between 96 101 "$output"
	[[ $output == *peak_remote_bytes\ 3* ]]
	has_systemd || echo -memory >"$CGROUPS"/cgroup.subtree_control
	diff <(echo "$before") <(machine_state)
}

@test "bad parameters are refused, and take no CPU" {
	for parameters in '' remote_nodes=7 remote_nodes=0-1 'remote_nodes=1 local_nodes=1' \
		'remote_nodes=1 remote_cpus=some'; do
		run ! insmod "$MODULE" "$parameters"
	done
	[[ $(dmesg | grep -cE 'tieremu: .*(must|cannot|no CPU is left)') -eq 5 ]]
	[[ $(</sys/devices/system/cpu/online) == 0-3 ]]
}

@test "bad settings are refused, and leave the job as it was" {
	insmod "$MODULE" remote_nodes=1 remote_cpus=keep
	echo +memory +cpuset >"$CGROUPS"/cgroup.subtree_control
	mkdir -p "$CGROUPS"/{a/inner,near} "$CONFIG"/jobs/{a,b}
	echo 0 >"$CGROUPS"/near/cpuset.mems

	fails_with Invalid jobs/a/local_percent 150
	fails_with Invalid jobs/a/local_bytes 100M
	fails_with Invalid jobs/a/extra_latency_ns 100001
	fails_with 'out of range' jobs/a/local_bytes $((2048 * MIB))
	fails_with 'No such file' jobs/a/cgroup /missing
	fails_with Invalid jobs/a/cgroup /
	fails_with Invalid jobs/a/cgroup /a/inner
	fails_with Invalid jobs/a/cgroup /near
	echo 25 >"$CONFIG"/jobs/a/local_percent
	fails_with Invalid jobs/a/cgroup /a
	[[ $(counter a running) == 0 ]]

	echo $((400 * MIB)) >"$CONFIG"/jobs/a/footprint_bytes
	echo /a >"$CONFIG"/jobs/a/cgroup
	fails_with 'out of range' jobs/a/footprint_bytes $((8192 * MIB))
	fails_with busy jobs/b/cgroup /a
	[[ $(<"$CONFIG"/jobs/a/local_bytes) == $((100 * MIB)) && $(counter a running) == 1 ]]

	rmdir "$CGROUPS"/{a/inner,a,near}
	[[ $(counter a running) == 0 ]]
	tieremu down
	echo -cpuset >"$CGROUPS"/cgroup.subtree_control
	has_systemd || echo -memory >"$CGROUPS"/cgroup.subtree_control
}

@test "the allocator is hooked only while a job runs" {
	insmod "$MODULE" remote_nodes=1 remote_cpus=keep
	grep -E '__alloc_.*DISABLED' /sys/kernel/debug/kprobes/list
	tieremu run --latency +1us -- grep -E '__alloc_' /sys/kernel/debug/kprobes/list >armed
	run ! grep DISABLED armed
	grep -E '__alloc_.*DISABLED' /sys/kernel/debug/kprobes/list
	tieremu down
}
