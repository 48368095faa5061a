# SPDX-License-Identifier: MIT
# Studies of real runs. `make bench` has their slowdowns in time.
# shellcheck disable=SC2016
load up

# bats test_tags=long
@test "a study's delay grows with the latency and the remote share, and DGEMM owes the least" {
	tieremu study --footprint 96M --local 0%,75% --latency +300ns,+3us --repeat 1 --link none --no-calibrate --no-report --out out \
		--param 'work=chase --steps 800000,triad --steps 12000000,dgemm --steps 200' \
		-- sh -c 'exec tieremu-{work} --size 96M'
	# What each program owed at 0% and then at 75% local, each at the low and the high latency.
	gojq -s 'map(select(.settings.extra_latency_ns > 0)) | group_by(.command) |
		map(sort_by(.settings.local_bytes, .settings.extra_latency_ns) | map(.owed_ns))' out/runs/*/run.json >owed
	cat owed
	holds '. as [$chase, $dgemm, $triad] | $dgemm[1] < $triad[1] and $triad[1] < $chase[1] and
		([$chase, $triad] | all(.[1] > .[0] and .[3] > .[2] and .[0] > .[2] and .[1] > .[3]))' owed
	tieremu report --json out | holds '.folders[0] | .state == "finished" and
		(.points | map(select(.slowdown)) | length == 12 and (max_by(.slowdown).param.work | startswith("chase")))'
}

# bats test_tags=long
@test "a study that is killed goes on, and loses and repeats no finished run" {
	study=(tieremu study --local 4M --repeat 2 --link none --no-report --out out
		-- sh -c 'echo >>starts; [ $(wc -l <starts) != 4 ] || exec sleep 600')
	"${study[@]}" 3>&- &
	eventually pgrep -fx 'sleep 600'
	kill -KILL $!
	sha256sum out/runs/*/trial.json >finished
	(($(wc -l <finished) == 3))

	"${study[@]}"
	sha256sum --check finished
	trials=(out/runs/*/trial.json)
	((${#trials[@]} == 5 && $(wc -l <starts) == 6))
	run -1 pgrep -fx 'sleep 600'
	no_jobs
}

# bats test_tags=long,unchecked
@test "a study tries a policy and each placement of a program that ends with 3, and one keeps its hot array local" {
	# Or the program would be about as large as the cache, which page tables cannot follow.
	echo "$MIB" >"$CONFIG/cache_bytes"
	tieremu study --footprint 100M --local 50% --latency +1us --repeat 1 --link none --no-calibrate --no-report --out out \
		--policy hot --ok-status 3 --profile-modes footprint --interleave 1:1 --place local:new_second,local:new_first -- \
		sh -c 'acts first=48M touch second=40M touch stream=1s; exit 3'
	gojq -s 'map(select(.settings.place != []) | {(.settings.place[0].site): .remote_accesses}) | add' out/runs/*/run.json |
		holds '.new_second < 0.5 * .new_first'
	tieremu report --json out | holds '.folders[0] | .failures == [] and
		(.rankings[0].remedies | map(.flags) | sort) == ["--interleave 1:1", "--place local:new_first", "--place local:new_second", "--policy hot"]'
}
