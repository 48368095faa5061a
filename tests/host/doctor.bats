#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The verdicts of 'tieremu doctor' on made-up machines.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets stderr, and runs each test in a subshell

load common
load sysroot

# The command looks for the module beside itself, so a copy of it gets a module of the test's own.
setup() {
	RELEASE=$(uname -r)
	MODULE=$BATS_TEST_TMPDIR/kmod/$RELEASE/tieremu.ko
	BIN=$BATS_TEST_TMPDIR/bin
	mkdir -p "$BIN" "${MODULE%/*}"
	cp "$ROOT/build/bin/tieremu" "$BIN"
	module_for "$RELEASE"
	dual_socket
}

module_for() {
	printf '\0license=GPL\0vermagic=%s SMP preempt mod_unload \0' "$1" >"$MODULE"
}

# With no perf or PCM of the host's on its PATH.
doctor() {
	PATH=$BIN tieremu doctor "$@"
}

# finds CHECK VERDICT PATTERN: and only a problem makes the machine unready.
finds() {
	local expected=0
	[[ $2 != problem ]] || expected=1
	run "-$expected" --separate-stderr doctor --json
	[[ -z $stderr ]]
	holds ".ready == ($expected == 0) and
		(.checks.$1 | .verdict == \"$2\" and (.detail | test(\"$3\")))" <<<"$output"
}

@test "a two-socket machine with the module built is ready" {
	finds topology ok '^local node 0, remote node 1$'
	holds '[.checks | .cgroups, .module, .secure_boot, .kernel | .verdict] ==
		["ok", "ok", "ok", "ok"]' <<<"$output"
}

@test "the text has a line for each check, with the verdict and detail of the JSON" {
	single_node
	run -1 doctor --json
	expected=$(jq -r '.checks | to_entries[] | "\(.value.verdict) \(.key) \(.value.detail)"' <<<"$output")
	run -1 doctor
	[[ ${#lines[@]} -eq 8 && $(tr -s ' ' <<<"$output") == "$expected" ]]
}

@test "doctor changes nothing" {
	put /proc/sys/kernel/nmi_watchdog 1
	before=$(snapshot)
	doctor --json
	[[ $(snapshot) == "$before" ]]
}

@test "one node is a problem that numa=fake=2 mends" {
	single_node
	finds topology problem 'numa=fake=2'
}

@test "two tiers on one socket work, with a link that is not real" {
	fake_nodes
	finds topology limited 'the link is not real'
	machine 0:0:0-1:16 1:0:2-3:16
	finds topology limited 'the link is not real'
}

@test "a CPU-less node is a real remote tier" {
	machine 0:0:0-1:16 1:0::64
	finds topology ok 'remote node 1$'
}

@test "once up, the tiers are the module's and not the default ones" {
	module_is_loaded 1 0
	rm "$MODULE"
	finds topology ok '^local node 1, remote node 0, up$'
	finds module ok '^loaded$'
}

@test "cgroup v1, or a missing controller, is a problem" {
	put /sys/fs/cgroup/cgroup.controllers "cpuset cpu"
	finds cgroups problem 'lacks the memory controller; boot with'
	rm "$TIEREMU_SYSROOT/sys/fs/cgroup/cgroup.controllers"
	finds cgroups problem 'not cgroup v2; boot with'
}

@test "a module that is missing, for another kernel, or no module at all is a problem" {
	module_for 4.19.0-other
	finds module problem 'is for Linux 4.19.0-other, and this is .*; install linux-headers-'
	module_for "$RELEASE-rt"
	finds module problem '-rt, and this is'
	echo text >"$MODULE"
	finds module problem 'is no kernel module'
	rm "$MODULE"
	finds module problem 'not built for Linux .*; install linux-headers-'
}

@test "lockdown calls for a signature only in the mode that is selected" {
	put /sys/kernel/security/lockdown "[none] integrity confidentiality"
	finds secure_boot ok 'unsigned modules load'
	put /sys/kernel/security/lockdown "none [integrity] confidentiality"
	finds secure_boot limited 'sign-file.*mokutil'
	put /sys/kernel/security/lockdown "none integrity [confidentiality]"
	finds secure_boot limited 'sign-file.*mokutil'
}

@test "enforced signatures are a limit, and disabled modules a problem" {
	put /sys/module/module/parameters/sig_enforce N
	put /proc/sys/kernel/modules_disabled 0
	finds secure_boot ok 'unsigned modules load'
	put /sys/module/module/parameters/sig_enforce Y
	finds secure_boot limited 'only signed modules load'
	put /proc/sys/kernel/modules_disabled 1
	finds secure_boot problem 'modules_disabled is set; reboot'
}

@test "kprobes or ftrace switched off is a problem" {
	put /sys/kernel/debug/kprobes/enabled 1
	put /proc/sys/kernel/ftrace_enabled 1
	finds kernel ok 'nothing found'
	put /proc/sys/kernel/ftrace_enabled 0
	finds kernel problem 'no cap would hold; set'
	put /proc/sys/kernel/ftrace_enabled 1
	put /sys/kernel/debug/kprobes/enabled 0
	finds kernel problem 'no cap would hold; set'
}

@test "threaded interrupts rule out latency" {
	put /proc/cmdline "ro threadirqs quiet"
	finds kernel limited 'no latency can be added; boot without'
}

@test "without a PMU, or on an unknown CPU, accesses are said to be estimated" {
	finds counters limited 'estimated from page tables'
	put /sys/bus/event_source/devices/cpu/type 4
	cpu() { put /proc/cpuinfo $'vendor_id : GenuineIntel\ncpu family : 6\nmodel : '"$1"$'\nstepping : 1'; }
	ln -s "$ROOT/build/share" "$BATS_TEST_TMPDIR/share"
	cpu 1
	finds counters limited 'estimated from page tables'
	cpu 106
	finds counters limited 'would drop their offcore masks; boot a newer'
	put /sys/bus/event_source/devices/cpu/format/offcore_rsp config1:0-63
	finds counters ok 'ice-lake-sp.ini'
}

@test "events that take part of the local tier for remote are not used" {
	ln -s "$ROOT/build/share" "$BATS_TEST_TMPDIR/share"
	rome() {
		put /sys/bus/event_source/devices/cpu/type 4
		put /proc/cpuinfo $'vendor_id : AuthenticAMD\ncpu family : 23\nmodel : 49\nstepping : 0'
	}
	rome
	finds counters ok 'zen2.ini'
	machine 0:0:0-1:16 1:0:2-3:16 2:1:4-5:16 3:1:6-7:16
	rome
	finds counters limited 'local tier is nodes 0-1.*estimated from page tables'
	refused 1 'local tier is nodes 0-1.*--local-node 0' tieremu up --dry-run --sensor pmu
	tieremu up --dry-run --sensor pmu --local-node 0
}

@test "without a tool for the link, the machine is limited but ready" {
	finds link limited 'pcm'
}

@test "an installed PCM is named, and not started" {
	put /proc/cpuinfo $'vendor_id\t: GenuineIntel' $'physical id\t: 0' $'physical id\t: 1'
	put /usr/sbin/pcm '#!/bin/sh' ": >'$BATS_TEST_TMPDIR/started'"
	chmod +x "$TIEREMU_SYSROOT/usr/sbin/pcm"
	finds link ok 'would try pcm;'
	[[ ! -e $BATS_TEST_TMPDIR/started ]]
}

@test "the module is found where make install or DKMS put it" {
	local index=/lib/modules/$RELEASE/modules.dep

	mkdir -p "$BIN/../lib/tieremu"
	mv "$BIN/../kmod" "$BIN/../lib/tieremu"
	finds module ok 'built for this kernel'
	rm -r "$BIN/../lib"

	put "/lib/modules/$RELEASE/extra/tieremu.ko.xz" compressed
	put "$index" 'kernel/other.ko: extra/tieremu.ko.xz'
	finds module problem 'not built for Linux .*tieremu-dkms'
	put "/lib/modules/$RELEASE/weak-updates/tieremu.ko.xz" "another kernel's"
	put "$index" weak-updates/tieremu.ko.xz:
	finds module problem 'not built for Linux .*tieremu-dkms'
	put "$index" kernel/other.ko: 'extra/tieremu.ko.xz: kernel/configfs.ko.xz'
	finds module ok 'built for this kernel'
}
