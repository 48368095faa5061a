# SPDX-License-Identifier: MIT
load ../guest/guest

@test "a storm of jobs leaves no warning, leak, lockup or wrong byte" {
	python3 -uB "$ROOT/tests/soak/storm.py" "$MODULE" "${SOAK_SECONDS:-1800}" "${SOAK_SEED:-1}" >&3
}
