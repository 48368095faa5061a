# SPDX-License-Identifier: MIT
# An ejected CPU never comes back, so this has a guest to itself.
load guest

@test "down brings back the other CPUs after firmware has taken an offline one away" {
	cpus=/sys/devices/system/cpu
	tieremu up --native-latency 200ns
	echo 1 >$cpus/cpu2/firmware_node/eject
	eventually test ! -e $cpus/cpu2
	tieremu down
	[[ ! -e /sys/module/tieremu && $(<$cpus/online) == 0-1,3 ]]
}
