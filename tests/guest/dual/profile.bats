# SPDX-License-Identifier: MIT
# The profiler with the module's sensors, and placement as move_pages(2) reports it.
# shellcheck disable=SC2016
load up

profile() {
	rm -rf out
	XDG_CACHE_HOME=$BATS_FILE_TMPDIR tieremu profile --link none --out out "$@"
}

has() {
	holds "$1" out/run.json
}

# near MIB...: the arrays of `acts`, on the last line of input, have so much local, within 2 MiB.
near() {
	tail -n 1 | holds "[.local_mib, [$(IFS=, && echo "$*")]] | transpose | all(.[0] - .[1] | fabs <= 2)"
}

# bats test_tags=long,unchecked
@test "hot pages give the curve, and the accesses are those that the program counted" {
	profile -- acts first=200M touch start=a skew=4s stop >own
	has "(.heat.source == \"module\") and ([., .phases[0]] | all(.heat.curve[10] - 0.9 | fabs <= 0.1)) and
		(.phases[0].heat.accesses / $(gojq .reads own) | . > 0.6 and . < 1.4) and
		.objects[0].access_share > 0.95 and .delay_ns == 0"
	(($(wc -l <out/heat.csv) > 100 && $(wc -l <out/pages.csv) > 1000))
}

@test "both tiers' bandwidths are given, and the remote one is at most the modelled link's" {
	profile --modes traffic --bandwidth 5MB/s -- true
	has '.traffic | .remote_bandwidth_bytes_per_s == 5e6 and .local_bandwidth_bytes_per_s > 0 and
		(.remote_bandwidth_ratio * (5e6 + .local_bandwidth_bytes_per_s) / 5e6 - 1 | fabs < 1e-6)'
}

# bats test_tags=long
@test "hot pages that lie scattered among cold ones give it too" {
	profile --modes heat -- acts first=100M touch scatter=12s
	has '.heat.curve[10] > 0.7 and .heat.curve[20] > 0.85'
}

# bats test_tags=long
@test "the remote access ratio of a uniform chase follows the cap, and its curve is flat" {
	for share in 25 50 75; do
		profile --local $share% --footprint 200M -- tieremu-chase --size 200M --duration 4s
		has "(.traffic | [.remote_access_ratio, .remote_capacity_ratio] | all(1 - $share / 100 - . | fabs <= 0.05)) and
			.traffic.remote_bandwidth_ratio > 0 and .heat.curve[10] < 0.2"
	done
}

# bats test_tags=long
@test "the profile names BFS's hot array, and moving it halves the search's remote accesses" {
	search() {
		profile --local 25% --footprint 68M "$@" --scale 18 --searches 24 --json | gojq .checksum >>sums
		gojq '.phases[] | select(.tag == "search") | .heat.remote_accesses' out/run.json
	}
	plain=$(search -- tieremu-bfs)
	has '.advice | any(.function == "new_parents" and .kind == "hot and remote" and .phase == "search") and
		any(.function == "new_pairs" and .kind == "cold and local")'
	moved=$(search --place "$(gojq -r '.advice[] | select(.function == "new_parents").place' out/run.json)" -- tieremu-bfs)
	has "(.peak_local_bytes / $MIB | . > 15 and . < 19) and
		any(.objects[]; .function == \"new_parents\" and .tier == \"local\")"
	holds "$moved < $plain / 2" <<<0
	[[ $(sort -u sums | wc -l) == 1 ]]
}

# bats test_tags=long
@test "a short peak under a shell is found, and MPI ranks' phases and objects add up" {
	profile --modes footprint -- sh -c 'acts mapped=400M touch nap=50ms free=mapped nap=100ms; true'
	has ".peak_bytes / $MIB / 400 | . > 0.97 and . < 1.03"
	profile -- mpiexec.mpich -n 2 acts start=a first=20M touch nap=1s stop
	has ".phases[0].calls == 2 and (.objects[0] | .allocations == 2 and .peak_bytes == 40 * $MIB)"
}

@test "a flag sends an object remote, or keeps one local within a cap that was full" {
	tieremu run --local 40M --place remote:new_first -- acts first=30M touch second=30M touch where | near 0 30
	tieremu run --local 40M --place local:new_second --json -- \
		acts first=60M touch second=30M touch where 2>result | near 10 30
	holds "(.peak_local_bytes / $MIB | . > 38 and . < 42) and all(.warnings[]; contains(\"stood still\")) and
		.place_lookup_s == 0 and .place_frozen_s > 0" result
}

@test "the look-up of a site is no part of the run's time, and no thread works through it" {
	mkdir slow
	printf '#!/bin/sh\nsleep 3; exec /usr/bin/addr2line "$@"\n' | install /dev/stdin slow/addr2line
	PATH=$PWD/slow:$PATH tieremu run --local 40M --place remote:new_first --json -- \
		sh -c 'while :; do echo; sleep 0.1; done >beats & acts first=30M touch where; kill $!' 2>result | near 0
	holds ".place_frozen_s > 3 and .wall_s < 2.5 and $(wc -l <beats) < 10 * .wall_s + 2" result
}

@test "a program places objects that it has touched, and is refused past the cap" {
	tieremu run --local 40M -- acts first=40M touch second=30M touch place=local mapped=20M place=local \
		touch where free=mapped place=remote where >said 2>summary
	sed -n 3p said | near 10 30 0
	near 10 0 <said
	[[ $(gojq -sc 'map(.placed | values)' said) == '["local","ENOSPC","remote"]' ]]
	grep 'not kept local' summary
}

@test "a reserve is held back until the program releases it" {
	tieremu run --local 40M --reserve 30M --json -- \
		acts first=30M touch release second=40M touch where 2>result | near 10 30
	holds '.warnings == []' result
	refused 125 'more than the cap' tieremu run --local 4M --reserve 5M -- true
}

@test "pages are interleaved in the ratio, and the cap still holds" {
	tieremu run --interleave 3:1 -- acts first=40M touch where | near 30
	tieremu run --interleave 1:1 --local 10M -- acts first=40M touch where | near 10
}

@test "the heat file is root's, shows a user no other's program, keeps its job, and outlives it" {
	run ! setpriv --reuid 65534 cat /dev/tieremu-heat
	hold tieremu run --name a -- bash -c 'echo ready; exec acts first=8M touch serve=1s'
	exec 9<>/dev/tieremu-heat
	echo 4321 /tieremu/a >&9
	ask
	(($(wc -c <&9) == 0))
	exec 9>&- 9<>/dev/tieremu-heat
	run ! sh -c 'echo 0 /tieremu/absent >&9'
	echo 0 /tieremu/a >&9
	run ! sh -c 'echo 0 /tieremu/a >&9'
	run ! sh -c 'echo 0 /tieremu/a >/dev/tieremu-heat'
	ask
	let_go
	no_jobs
	run ! rmmod tieremu
	(($(wc -c <&9) > 4096))
	exec 9>&-
}

# bats test_tags=long
@test "a user with no sudo, a forbidden perf_event_paranoid and a full disk each get a warning" {
	install -d -m 777 /tmp/own /tmp/own/full
	cp -rL --parents -t /tmp/own "$ROOT"/build/{bin/tieremu,tests/bin/acts,lib/tieremu/*.so}
	cp "$ROOT/tests/host/fixtures/software-events.ini" /tmp/own
	cd /tmp/own
	paranoid=$(sysctl -n kernel.perf_event_paranoid)
	sysctl kernel.perf_event_paranoid=3
	run -0 setpriv --reuid 65534 setsid -w ".$ROOT/build/bin/tieremu" profile --events software-events.ini \
		--out out -- numactl --membind 1 ".$ROOT/build/tests/bin/acts" start=a first=20M touch nap=4s stop
	sysctl kernel.perf_event_paranoid="$paranoid"
	has "(.warnings | any(contains(\"perf_event_paranoid\"))) and (.profile.left_out.heat | contains(\"sudo\")) and
		.phases[0].tag == \"a\" and .objects[0].tier == \"remote\" and (.peak_remote_bytes / $MIB | . > 19 and . < 24)"

	mount -t tmpfs -o size=4k none full
	head -c 4096 /dev/zero >full/filler
	run -7 tieremu profile --modes footprint --link none --out full/out -- sh -c 'echo ran; exit 7'
	[[ $output == *ran*'warning: cannot write'*'No space left'* ]]
	rm -r full/*
	mount -o remount,nr_inodes=1 full
	run -7 tieremu profile --modes footprint --link none --out full/out -- sh -c 'echo ran; exit 7'
	umount full
	[[ $output == *'warning: '*'No space left'*ran*footprint* ]]
}
