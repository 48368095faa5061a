# SPDX-License-Identifier: MIT
# The rest of the main job on the server: interference on its link, a full profile and a study.
# shellcheck disable=SC2016 # jq's variables
load server

CALIBRATION=/var/cache/tieremu/lbench.json

setup_file() {
	tieremu up --thp never --native-latency "${FAR_NS}ns"
}

# bats test_tags=long
@test "LoI is a share of what the link's counters saw at the peak" {
	tieremu run --loi 30 --json -- serverctl count truth sleep 3 2>result
	if [[ $CPU == zen4 ]]; then
		holds '.interference.basis | test("own bytes")' result
	else
		holds '.interference.basis | test("link bytes from perf")' result
		agree '.[0] | .peak_bytes_per_s as $own | .peak_link_bytes_per_s | within(15; $own)' "$CALIBRATION"
	fi
	agree '. as [$peak, $true] | ($true.link_in_bytes + $true.link_out_bytes) / $true.wall_s |
		within(25; 0.3 * $peak.peak_bytes_per_s)' "$CALIBRATION" truth
}

@test "a miss that takes longer than the idle latency is still one wait" {
	serverctl set far=20us
	tieremu run --local 0 --latency +1us --json -- serverctl count truth tieremu-chase --size 8M --steps 60000 2>result
	agree '. as [$run, $true] | $run.owed_ns / 1000 | within(5; $true.user.loads_from_far)' result truth
}

@test "stalls are split between the tiers, and shared among misses that overlap" {
	for work in 'chase --steps 150000' 'gups --steps 600000'; do
		# shellcheck disable=SC2086
		tieremu run --local 4M --latency +1us --json -- serverctl count truth tieremu-$work --size 8M 2>"${work%% *}"
		cat truth >>"${work%% *}"
	done
	# The split rests on the local latency, which a busy host makes up measure too long.
	agree '. as [$run, $true] | $run.waits / $true.user.loads_from_far | . > 0.7 and . < 1.05' chase
	[[ $CPU == zen4 ]] || agree '. as [$run, {user: $true}] | $run.waits |
		within(40; $true.loads_from_far * $true.l3_stall_ns / $true.l3_miss_latency_ns)' gups
}

# bats test_tags=long
@test "a profile of all modes counts prefetches, C-AMAT and flops, and says why the prefetchers stay on" {
	tieremu profile --modes all --local 0 --link none --out a -- \
		serverctl count truth tieremu-triad --size 6M --steps 2000000
	agree '. as [$run, $true] | $run.traffic.flops | within(25; 4000000)' a/run.json truth
	if [[ $CPU == zen4 ]]; then
		holds '.profile.left_out | (.prefetch | test("lacks the event")) and (.camat | test("lacks the event"))' a/run.json
		return
	fi
	agree '. as [$run, {user: $true}] | ($run.camat.kappa | within(10; $true.l1_stall_ns / $true.l1_miss_ns)) and
		($run.prefetch | .accuracy > 0.9 and .accuracy <= 1 and .gain == null) and
		(def lines($kind): [$true | to_entries[] | select(.key | contains($kind)).value] | add;
			$run.prefetch.coverage | within(10; lines("prefetches_from_") / lines("_from_"))) and
		($run.warnings | any(test("prefetchers off could not start.*ignores writes")))' a/run.json truth
}

@test "a study calibrates, and finds the slowdown that the latency comes to" {
	tieremu study --footprint 8M --local 0% --latency +30us --repeat 1 --merit '"wall_s": *([0-9.]+)' --unit s \
		--link none --no-report --out out -- tieremu-chase --size 8M --steps 50000 --json
	agree '.[0].calibration.usable and (.[1:] | map(.calibration.time_error | values) | length == 1 and .[0] > 0 and .[0] < 0.5)' \
		out/calibrations/*/selftest.json out/runs/*/run.json
	# Seven in eight of the loads miss, and the start adds some 12,000 waits. A busy host adds to the calibration.
	agree '.[0].calibration.waits as $calibrated | $calibrated > 32000 and $calibrated < 110000 and (.[1:] |
		length > 1 and all(.sensor == "pmu") and (map(.waits | values) | length == 1 and (.[0] | within(20; $calibrated))))' \
		out/calibrations/*/selftest.json out/runs/*/run.json
	agree '(map(.owed_ns | values) | max / 1e9) as $owed | def merit($role): map(select(.role == $role).merit)[0];
		(merit("point") - merit("baseline")) / $owed | . > 0.6 and . < 2' out/runs/*/{run,trial}.json
	[[ $CPU == zen4 ]] || PATH=$ROOT/tests/host/standins:$PATH refused 125 'cannot share.*--link none' \
		tieremu run --calibration out/calibrations/* --link pcm-numa --out b -- tieremu-chase --size 8M --steps 50000 --json
}

@test "a run that needs PCM says that the sensor cannot share with it, where PCM can run" {
	PATH=$ROOT/tests/host/standins:$PATH
	tieremu run --out a --link pcm-numa --interval 100ms -- true 2>summary
	if [[ $CPU == zen4 ]]; then
		holds '.sensor == "pmu"' a/run.json
		return
	fi
	grep 'cannot share' summary
	holds '.sensor == "pagetable" and .link.tool == "pcm-numa"' a/run.json
	refused 125 'cannot share.*--link none' tieremu run --sensor pmu --link pcm-numa --out b -- true
}

# bats test_tags=long
@test "a thread that sleeps between short bursts pays what it owes" {
	tieremu run --local 0 --latency +50us --json -- naps 60 2>result
	holds '.owed_ns > 0.7 * 24000 * 50000 and .owed_ns < 1.3 * 24000 * 50000 and .unpaid_ns < 0.1 * .owed_ns' result
}
