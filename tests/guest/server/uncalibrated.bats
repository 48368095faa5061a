# SPDX-License-Identifier: MIT
# Runs that have no calibration, or one that does not fit: with no counters, and in huge pages.
# shellcheck disable=SC2016,SC2154 # jq's variables; bats sets stderr
load server

CHASE=(tieremu-chase --size 16M --steps 40000)

setup_file() {
	tieremu up --sensor pagetable --thp always --native-latency "${FAR_NS}ns"
	serverctl set "far=${NEAR_NS}ns"
	tieremu selftest --repeat 2 --out "$BATS_FILE_TMPDIR/a" -- "${CHASE[@]}"
	serverctl set
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -r "$BATS_FILE_TMPDIR/a" a
}

@test "with no calibration, the summary opens with that and the remedy" {
	tieremu run --local 0 --latency +20us --thp keep --out b -- "${CHASE[@]}" 2>summary
	head -1 summary | grep 'NOT emulated.*huge pages.*selftest --out'
	holds '.latency_emulated == false and .achieved_extra_latency_ns == null and (.reasons.latency_emulated | test("huge pages"))' b/run.json
}

@test "a calibration of another command or machine, or a damaged one, is refused" {
	refused 125 'another command' tieremu run --calibration a -- "${CHASE[@]}" --json
	refused 125 'holds no selftest.json' tieremu run --calibration . -- "${CHASE[@]}"
	refused 125 'another machine' unshare --uts sh -c 'hostname other && exec "$@"' - tieremu run --calibration a -- "${CHASE[@]}"
	mkdir -m 700 /tmp/private
	cp a/selftest.json /tmp/private
	SUDO_UID=65534 refused 125 'that you can read' tieremu run --calibration /tmp/private -- "${CHASE[@]}"
	mkdir b
	gojq '.machine.cpu_model = "other"' a/selftest.json >b/selftest.json
	refused 125 'another machine, whose cpu_model' tieremu run --calibration b -- "${CHASE[@]}"
	gojq '.calibration += {usable: true, error: 0.1, wait_percent: 1e9, blind_waits_per_s: 0}' a/selftest.json >b/selftest.json
	refused 125 'damaged' tieremu run --calibration b -- "${CHASE[@]}"
	gojq '.calibration += {usable: true, error: 0.1, wait_percent: 100, blind_waits_per_s: 0}' a/selftest.json >b/selftest.json
	refused 125 'made with --thp never' tieremu run --calibration b --thp keep -- "${CHASE[@]}"
}

@test "the greatest settings leave a job killable" {
	gojq '.calibration += {usable: true, error: 0.1, wait_percent: 1000, blind_waits_per_s: 100000000}' \
		"$BATS_FILE_TMPDIR/a/selftest.json" >a/selftest.json
	SECONDS=0
	run -124 timeout 2 tieremu run --local 0 --latency +100us --calibration a -- "${CHASE[@]}"
	((SECONDS < 10))
	no_jobs
}

@test "sockets that do not differ give no calibration, and a program that fails gives no folder" {
	holds '.emulated == null and (.calibration | .usable == false and (.reason | test("less than the noise")))' a/selftest.json
	tieremu run --calibration a --json -- "${CHASE[@]}" 2>result
	holds '.calibration == null and (.warnings | any(test("not calibrated.*noise")))' result
	run -3 tieremu selftest --out c -- sh -c 'exit 3'
	[[ ! -e c ]]
	# A shorter run may end before its mapped files have moved, and is refused for that.
	run -4 tieremu selftest --ok-status 3 --out c -- sh -c 'echo >>runs; sleep 3; exit $((3 + $(wc -l <runs) / 2))'
	[[ ! -e c && $(wc -l <runs) == 2 ]]
}
