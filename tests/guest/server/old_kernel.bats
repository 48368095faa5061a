# SPDX-License-Identifier: MIT
# A kernel that does not know its Intel CPU, and so has no format for an offcore mask.
load server

FORMATS=/sys/bus/event_source/devices/cpu/format

setup_file() {
	mount -t tmpfs none $FORMATS
}

teardown_file() {
	umount $FORMATS && tieremu down --force && kernel_log_is_clean
}

@test "page tables stand in for the sensor and for a profile's traffic" {
	refused 1 'would drop their offcore masks' tieremu up --sensor pmu --pmu "$ROOT/configs/cpus/$CPU.ini"
	tieremu up --thp never --native-latency "${FAR_NS}ns" --json | holds '.sensor == "pagetable"'
	tieremu profile --local 0 --link none --out a -- tieremu-chase --size 8M --steps 100000
	holds '.stalls == null and (.traffic | .source == "module" and .remote_access_ratio > 0.9 and
		(.remote_bytes / 64 | . > 50000 and . < 400000))' a/run.json
}
