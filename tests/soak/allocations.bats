# SPDX-License-Identifier: MIT
# Fails each allocation that is made within the module's calls, in turn. Needs the checking kernel.
load ../guest/guest

@test "whichever allocation fails, the module refuses cleanly or goes on, and unloads" {
	echo +memory >"$CGROUPS/cgroup.subtree_control"
	mkdir "$CGROUPS/app"
	before=$(machine_state)
	python3 -uB "$ROOT/tests/soak/allocations.py" "$MODULE" >&3
	diff <(echo "$before") <(machine_state)
	rmdir "$CGROUPS/app"
	echo -memory >"$CGROUPS/cgroup.subtree_control"
}
