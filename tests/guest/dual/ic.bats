# SPDX-License-Identifier: MIT
# The interference coefficient, and interference that changes. The link is narrow enough to set the
# probe's pace in a slow guest, and two streams that share it get half each: an IC of 2.
# shellcheck disable=SC2016
load up

LINK=(--bandwidth 200MB/s --link none)

# bats test_tags=long
@test "a remote stream slows the probe more than a local stream or computing does" {
	tieremu profile --ic --modes footprint --local 10M "${LINK[@]}" --out a -- \
		acts first=8M touch start=compute spin=700ms stop start=local stream=700ms stop \
		second=48M touch start=remote stream=1500ms stop start=blink stop 2>summary
	cat summary a/ic.csv
	holds '(.phases | map(.ic)) as [$compute, $local, $remote, $blink] |
		$remote > 1.3 and $remote < 3 and $remote > $compute and $remote > $local and $blink == null and
		(.ic | .low < .mean and .mean < .high and .idle_bytes_per_s > 0 and .reason == null and
			(.basis | test("modelled link"))) and
		(.settings | .ic and .loi == null and .cpus == [0] and .injector_cpus == [1])' a/run.json
	grep -E '^  IC +[0-9.]+, from' summary
	grep -E ' [0-9]\.[0-9]{2}  remote$' summary
	[[ $(head -n 1 a/ic.csv) == time_s,ic && $(wc -l <a/ic.csv) -gt 3 && ! -e a/loi.csv ]]
	# Each row has a time of the timeline's.
	awk -F, 'NR == FNR { times[$1]; next } !($1 in times) { exit 1 }' a/timeline.csv a/ic.csv
	no_jobs
}

# bats test_tags=long
@test "a probe that ends before the program gives a reason, and no figure" {
	tieremu run --ic -- bash -c 'probe=$(cat "$0"/injectors-*/cgroup.procs); sleep 0.2; kill "$probe"
		until [[ $(<"/proc/$probe/stat") == *") Z "* ]]; do sleep 0.1; done' "$CGROUPS/tieremu" 2>summary
	grep -E '^  IC +no figure: lbench was stopped before' summary
}

# bats test_tags=long
@test "the injectors follow the levels of a seed, from the program's start" {
	tieremu run --loi 0..50 --loi-period 300ms --seed 7 "${LINK[@]}" --out a -- sleep 1.3
	cat a/loi.csv
	[[ $(head -n 6 a/loi.csv | xargs) == 'time_s,loi 0.000,19.5 0.300,0.8 0.600,45 0.900,29.1 1.200,22.6' ]]
	holds '.settings.loi == null and .ic.mean == null and
		.settings.loi_range == {low: 0, high: 50, period_s: 0.3, seed: 7} and
		(.interference | .loi_asked > 1 and .loi_asked < 45 and .loi_asked != 19.5 and
			.loi_achieved > 0 and .loi_achieved < .loi_asked + 3)' a/run.json
	[[ ! -e a/ic.csv ]]
}
