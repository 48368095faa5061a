# SPDX-License-Identifier: MIT
# The profiler with no module: footprint, phases, objects, and perf_event on software events.
# shellcheck disable=SC2154,SC2016
load ./common

EVENTS=$ROOT/tests/host/fixtures/software-events.ini
MIB=$((1 << 20))

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# So that a machine that is up is not used.
	export TIEREMU_SYSROOT=$BATS_TEST_TMPDIR/none
}

profile() {
	tieremu profile --out out "$@"
}

has() {
	holds "$1" out/run.json
}

warns() {
	has ".warnings | any(test(\"$1\"))"
}

@test "a peak of 400 MiB that lasts 50 ms under a shell is found, and so is its phase" {
	profile -- sh -c 'acts start=a mapped=400M touch nap=50ms free=mapped stop start=b nap=300ms stop; true'
	has "(.peak_bytes / $MIB / 400 | . > 0.97 and . < 1.03) and .basis.peak_bytes == \"estimated\" and
		(.phases[0].peak_bytes / $MIB | . > 388 and . < 412)"
}

@test "processes add up, and pages that a fork shares count once" {
	profile -- sh -c 'acts first=40M touch nap=1s & acts first=40M touch nap=1s; wait'
	has ".peak_bytes / $MIB | . > 79 and . < 84"
	rm -r out
	profile -- acts first=80M touch nap=200ms twice=processes nap=600ms
	has ".peak_bytes / $MIB | . > 79 and . < 84"
}

@test "what was left out is named, and its figures are null" {
	run -0 profile --modes all --events <(sed '/^\[sample\]/,/^$/d' "$EVENTS") -- true
	has '.heat == null and .sensor == null and .major_faults == null and
		(.profile.left_out.heat | contains("sudo tieremu up"))'
	[[ $output == *'left out: heat: '* && ! -e out/heat.csv ]]
}

@test "phases keep their tags, and their time is the program's own" {
	profile -- acts start=outer timed=n=3 timed=a,b timed=ns::f 'timed=<b>"x"' stop >own
	has '[.phases[].tag] == ["outer", "n=3", "a,b", "ns::f", "<b>\"x\""] and
		.phases[0].wall_s >= ([.phases[1:][].wall_s] | add) and .warnings == []'
	paste own <(jq '.phases[1:][].wall_s' out/run.json) |
		awk '{ print } !($1 <= $3 && $3 <= $2) { exit 1 } END { exit NR != 4 }'
}

@test "a phase in two threads or processes counts its time once, and a tag in itself too" {
	for how in threads processes; do
		rm -rf out
		profile -- acts twice=$how start=a nap=300ms stop start=b start=b nap=10ms stop stop
		has '(.phases[0] | .calls == 2 and .thread_s >= 0.6 and .thread_s < 1.1 and .wall_s < .thread_s) and
			(.phases[1] | .calls == 4 and .wall_s < 0.6 * .thread_s) and .warnings == []'
	done
}

@test "more markers than the mailbox holds at once are all counted" {
	profile -- acts phases=10000
	has '.wall_s as $all | .phases[0] | .calls == 10000 and .wall_s >= 1 and .wall_s <= $all'
}

@test "a long tag is cut between characters, and one with control codes cannot drive the terminal" {
	run -0 profile -- acts "start=$(printf 'é%.0s' {1..150})" stop $'start=\e[2J\nx' stop
	has '.phases[0].tag == ("é" * 99) and .phases[1].tag == "\u001b[2J\nx"'
	[[ $output != *$'\e'* ]]
}

@test "markers do nothing outside a profile, or with a stale variable" {
	acts start=a stop stop release first=2M place=remote >out.json
	[[ $(jq -sc add out.json) == '{"released":false,"placed":"EOPNOTSUPP"}' ]]
	echo mine >file
	TIEREMU_BOARD=/proc/self/fd/9:tieremu-1 acts start=a stop 9<>file
	[[ $(<file) == mine ]]
}

@test "C, C++ and Fortran link with the library, and their objects are named by their own line" {
	cat >a.cpp <<-'TEXT'
		#include <tieremu.h>
		#include <vector>
		int main() {
			tieremu_start("c++");
			std::vector<double> big(1 << 20, 1);
			tieremu_stop();
			return big[5] != 1;
		}
	TEXT
	cat >b.f90 <<-'TEXT'
		program b
		  character(16) :: tag = "fortran"
		  real(8), allocatable :: big(:)
		  call tieremu_start(tag)
		  allocate(big(2000000))
		  call random_number(big)
		  call pf_start("inner")
		  call pf_stop()
		  call tieremu_stop()
		end
	TEXT
	link=(-g "-I$ROOT/build/include" "-L$ROOT/build/lib" -ltieremu "-Wl,-rpath,$ROOT/build/lib")
	g++ -o a a.cpp "${link[@]}"
	gfortran -o b b.f90 "${link[@]}"
	profile -- sh -c './a && ./b'
	has '[.phases[].tag] == ["c++", "fortran", "inner"] and .warnings == [] and
		[.objects[] | [.site, .size_bytes]] == [["b.f90:5", 16000000], ["a.cpp:5", 8388608]]'
}

@test "objects have their function, file, line, size, lifetime and tier" {
	profile -- acts first=8M touch second=4M touch nap=600ms free=x mapped=2M free=mapped \
		mapped=2M nap=600ms first=512K
	line=$(grep -n 'add(malloc' "$ROOT/tests/tools/acts.c" | cut -d: -f1)
	has "[.objects[] | [.function, .size_bytes / $MIB, .allocations]] ==
			[[\"new_first\", 8, 1], [\"new_second\", 4, 1], [\"new_mapped\", 2, 2]] and
		(.objects[0] | (.file | endswith(\"acts.c\")) and .line == $line and .tier == \"local\") and
		.objects[1].lifetime_s >= 0.6 and .objects[0].lifetime_s >= .objects[1].lifetime_s + 0.6 and
		.objects[0].lifetime_s <= .wall_s and
		.objects[2].peak_bytes == 2 * $MIB and .objects[2].tier == null"
}

@test "perf_event counts and samples for real, by phase and by object" {
	profile --modes traffic,sites --events "$EVENTS" -- acts start=a first=60M touch stop nap=100ms \
		start=b second=20M touch stop nap=100ms
	# The events are page faults, and each stands for a line of 64 bytes.
	has '(.traffic | .source == "perf_event" and (.local_bytes / 64 | . > 20480 and . < 21000)) and
		(.heat.accesses | . > 20000 and . < 21000) and
		([.objects[].access_share] | .[0] > 0.72 and .[0] < 0.76 and .[1] > 0.23 and .[1] < 0.26) and
		.phases[0].traffic.local_bytes > .phases[1].traffic.local_bytes and
		([.phases[].objects[0].access_share] | all(. > 0.98)) and
		[.phases[].objects[0].site] == [.objects[].site]'
	total=$(jq .heat.accesses out/run.json)
	[[ $(awk -F, 'NR > 1 { sum += $5 } END { print sum }' out/heat.csv) == "$total" ]]
	[[ $(awk -F, 'NR > 1 { sum += $4 } END { print sum }' out/pages.csv) == "$total" ]]
}

@test "further passes are announced first, read the same input, and count a phase once" {
	echo line >input
	profile --modes prefetch,camat --events "$EVENTS" -- \
		sh -c 'cat >&2; acts start=a first=8M touch spin=50ms stop' <input 2>said
	passes=$(jq '.profile.passes | length' out/run.json)
	((passes > 1))
	head -n 1 said | grep "will run $passes times"
	[[ $(grep -cx line said) == "$passes" ]]
	has '(.profile.passes | all(.finished)) and .prefetch.accuracy != null and .prefetch.gain == null and
		(.camat.cores | length > 0) and .traffic == null and
		(.phases[0] | .calls == 1 and .camat.l1_camat_lower_cycles > 0)'
}

@test "a program that fails is not run again" {
	run -3 profile --modes camat --events "$EVENTS" -- sh -c 'echo >>runs; exit 3'
	[[ $(wc -l <runs) == 1 ]]
	warns 'only 1 of the'
}

@test "a killed or crashed program leaves a whole profile" {
	for end in KILL:137 SEGV:139; do
		rm -rf out
		run "-${end#*:}" profile -- acts start=done stop start=open first=40M touch nap=20ms die="${end%:*}"
		has ".state == \"finished\" and (.peak_bytes / $MIB | . > 39 and . < 44) and
			.objects[0].size_bytes == 40 * $MIB and [.phases[].tag] == [\"done\", \"open\"] and
			.phases[1].wall_s >= 0.02 and .phases[1].wall_s <= .wall_s"
		warns "'open' was never stopped"
	done
}

@test "an unmatched stop, a static binary and a stripped one are each named" {
	profile -- acts stop start=a stop
	warns 'unmatched tieremu_stop'
	has '.phases[0].calls == 1'
	rm -r out
	[[ $(profile -- busybox echo same) == same ]]
	warns 'busybox is a static binary'
	rm -r out
	profile -- sh -c 'busybox sleep 1; true'
	warns 'busybox is a static binary'
	rm -r out
	strip -o bare "$ROOT/build/tests/bin/acts"
	profile -- ./bare first=2M
	warns 'bare is stripped'
	has '.objects[0] | (.site | test("^bare\\+0x")) and .line == null'
}

@test "stripped code is not named after the exported function before it" {
	cat >hidden.c <<-'TEXT'
		#include <stdlib.h>
		void *exported(void) { return malloc(2 << 20); }
		static void *unnamed(void) { return malloc(3 << 20); }
		int main(void) { return !exported() || !unnamed(); }
	TEXT
	cc -O0 -s -rdynamic -o hidden hidden.c
	profile -- ./hidden
	has '.objects | map([.function, (.site | sub("0x.*"; ""))]) == [[null, "hidden+"], ["exported", "exported"]]'
}

@test "NumPy's arrays are named by their lines, and --place takes those with no look-up" {
	profile --place remote:arrays.py:9 -- /usr/bin/python3 "$ROOT/tests/objects/arrays.py" 1 >said
	[[ $(<said) == 50001.0 ]]
	has "[.objects[] | select(.site | test(\"^arrays\")) | [.site, .size_bytes / $MIB]] ==
		[[\"arrays.py:8\", 48], [\"arrays.py:9\", 16], [\"arrays.py:10\", 2]]"
	has '.place_lookup_s == 0 and all(.warnings[]; test("no object") | not)'
}

@test "threads that make arrays at once, with and without the interpreter's lock, each keep their line" {
	cat >threads.py <<-'TEXT'
		import threading, numpy
		def clear():
		    for _ in range(300): numpy.zeros(1 << 18)
		def order():
		    for _ in range(30): numpy.arange(1 << 19)[::-1].argsort(kind="stable")
		threads = [threading.Thread(target=work) for work in (clear, order, clear)]
		for thread in threads: thread.start()
		for thread in threads: thread.join()
	TEXT
	profile -- timeout 60 /usr/bin/python3 threads.py
	has '[.objects[] | select(.site == "threads.py:3").allocations] == [600] and
		([.objects[] | select(.site == "threads.py:5").allocations] | add >= 60)'
}

@test "a container is named by its owner, whatever the compiler kept" {
	for flags in '-O0 -g' '-O2 -g' -O0 -O2; do
		rm -rf out
		# shellcheck disable=SC2086
		c++ $flags -o containers "$ROOT/tests/objects/containers.cpp"
		profile -- ./containers 1
		has '.objects | map(.function) == ["Archive::load()", "Index::build()"]'
	done
}

@test "files that cannot be written get a warning, and the program runs to its end" {
	run -7 bash -c 'ulimit -f 0; tieremu profile --out out -- sh -c "acts start=a stop; echo ran; exit 7"'
	[[ $output == *ran*'warning: cannot write'*'make room'* ]]
}

@test "the program keeps its own preload, and one built with AddressSanitizer runs" {
	[[ $(LD_PRELOAD=libm.so.6 profile -- sh -c 'echo $LD_PRELOAD') == */libtieremu-preload.so:libm.so.6 ]]
	rm -r out
	profile -- "$ROOT/build/tests/unit/test_idset"
}

@test "--place says when it names no object, and when there is no such tier" {
	profile --place remote:new_first --place LOCAL:nowhere.c:1 -- acts first=2M touch
	warns "no object.*'nowhere.c:1'"
	warns 'could not be placed'
	has '.settings.place == [{tier: "remote", site: "new_first"}, {tier: "local", site: "nowhere.c:1"}]'
	has '.place_lookup_s > 0 and .place_lookup_s < .wall_s'
}

@test "bad input is refused before the program runs" {
	no() { refused 125 "$1" profile "${@:2}" -- touch ran; }
	no "'hot' is no part" --modes heat,hot
	no 'no placement' --place far:main
	no 'no placement' --place local:
	no 'no ratio' --interleave 3
	no 'no ratio' --interleave 0:1
	no 'add --local' --reserve 1M
	no 'give one of first-touch' --policy warm
	no 'nothing to move with no cap' --policy hot
	no 'would undo --place' --policy kernel --local 1G --interleave 1:1
	no 'leave out --policy' --policy hot --local 1G --mode paged
	no 'leave out --cap-by' --policy hot --local 1G --cap-by waste
	no 'pace of --policy hot' --policy-rate 1GB/s
	no 'too low' --policy hot --local 1G --policy-rate 1kB/s
	no 'paged job has all' --mode paged --interleave 1:1
	no 'no remote tier.*tieremu up' --local 1G
	no 'absent.ini' --events absent.ini
	[[ ! -e ran && ! -e out ]]
}
