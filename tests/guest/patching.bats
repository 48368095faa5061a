# SPDX-License-Identifier: MIT
# The guest itself. Emulated in software and without poke_twice, it has died of this within seconds.
load guest

@test "the guest outlives patches of code that its other CPUs are running" {
	for cpu in 1 2 3; do taskset -c $cpu sh -c 'yes | cat >/dev/null' 3>&- & done
	for _ in {1..500}; do
		echo 1 >/proc/sys/kernel/sched_schedstats
		echo 0 >/proc/sys/kernel/sched_schedstats
	done
	[[ $(pgrep -cx yes) == 3 ]]
	pkill -x yes
}
