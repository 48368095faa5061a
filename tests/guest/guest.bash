# SPDX-License-Identifier: MIT
# Loaded by every guest suite.
# shellcheck disable=SC2034 # the suites use these

# shellcheck source=tests/host/common.bash
source "${BASH_SOURCE[0]%/*}/../host/common.bash"

[[ ${TIEREMU_GUEST:-} ]] || {
	echo "These tests change the machine. Run them with scripts/vm." >&2
	exit 1
}

CONFIG=/sys/kernel/config/tieremu
CGROUPS=/sys/fs/cgroup
MODULE=$ROOT/build/kmod/$(</proc/sys/kernel/osrelease)/tieremu.ko
MIB=$((1 << 20))
# How many times as long the kernel takes over everything. Only the soak sets it.
SLOWNESS=${SLOWNESS:-1}

# The taint flags catch a warning, an oops, a bad page or a lockup whatever its words were.
kernel_log_is_clean() {
	local log complaint=$'\\<BUG\\>|WARNING: CPU|Oops|Call Trace|rcu:[^\n]*stall|tick-stop|VM_FAULT_OOM'
	log=$(dmesg --read-clear)
	if [[ $log =~ $complaint ]] || (($(</proc/sys/kernel/tainted) & (32 | 128 | 512 | 16384))); then
		echo "$log"
		echo "the kernel has complained; its taint is $(</proc/sys/kernel/tainted)"
		return 1
	fi
}

# For a test that expects OOM kills, whose reports have call traces.
oom_kills_were_in_cgroups() {
	local log
	log=$(dmesg --read-clear)
	[[ $log == *CONSTRAINT_MEMCG* && $log != *global_oom* && ! $log =~ BUG|WARNING:\ CPU|Oops ]]
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	kernel_log_is_clean
}

has_systemd() {
	[[ -d /run/systemd/system ]]
}

# All that `down` has to put back.
machine_state() {
	cat /sys/devices/system/cpu/online /proc/sys/kernel/numa_balancing \
		/proc/sys/vm/{min_free_kbytes,percpu_pagelist_high_fraction,watermark_{boost,scale}_factor} \
		/proc/sys/vm/{page-cluster,swappiness} /proc/swaps /sys/kernel/mm/numa/demotion_enabled \
		/sys/kernel/mm/transparent_hugepage/enabled $CGROUPS/cgroup.subtree_control
	sort /proc/mounts
	find $CGROUPS -type d
	cut -d' ' -f1 /proc/modules | sort
}

# local_between LOW HIGH [REPORT]: a report of `pages`, or standard input, has so many MiB local.
local_between() {
	local report=${3:-}
	(($# > 2)) || read -rd '' report || true
	echo "$report"
	[[ $report =~ \"local_mib\":\ ([0-9]+)\.([0-9]+) ]] || return
	local hundredths=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))
	((hundredths >= $1 * 100 && hundredths <= $2 * 100))
}

# between LOW HIGH NUMBER
between() {
	echo "$3, for $1 to $2"
	(($3 >= $1 && $3 <= $2))
}

# A thread can be slowed only so much, which in a guest is to about 4 us a load. Twice this latency
# is still within reach.
TEST_LATENCY_NS=1500

# was_delayed FILE: by the output of `slower`, a remote load took TEST_LATENCY_NS longer.
was_delayed() {
	grep _cost_ns $CONFIG/stats
	between $((TEST_LATENCY_NS * 65 / 100)) $((TEST_LATENCY_NS * 170 / 100)) "$(<"$1")"
}

# eventually CMD...: CMD succeeds within $PATIENCE seconds.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-30}))
	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.2
	done
}

# counter JOB NAME
counter() {
	sed -n "s/^$2 //p" "$CONFIG/jobs/$1/stats"
}

no_jobs() {
	! compgen -G "$CONFIG/jobs/*" && ! compgen -G "$CGROUPS/tieremu/*/"
}
