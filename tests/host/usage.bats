#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Help, and bad usage. This may run as root on a real machine, so every call is one that is refused
# before it acts. Should a refusal go missing, the made-up machine has no tiers to act on, and 'up'
# is a dry run. Nothing would hold 'down' back, so it is never called here.
# shellcheck disable=SC2154 # bats sets stderr

load common
load sysroot

setup() {
	single_node
	mkdir "$BATS_TEST_TMPDIR/empty"
	cd "$BATS_TEST_TMPDIR/empty" || return
	BEFORE=$(snapshot)
}

# bad STATUS PATTERN ARGS...: one line with a remedy, no other output, and nothing made or changed.
bad() {
	refused "$1" "$2" tieremu "${@:3}"
	[[ $stderr == "tieremu: "* && -z $output ]]
	[[ $stderr == *"; "* || $stderr == *"? "* || $stderr == *give* ]]
	[[ -z $(ls -A) && $(snapshot) == "$BEFORE" ]]
}

# bad_run PATTERN FLAGS...: neither the folder is made, nor the command run.
bad_run() {
	bad 125 "$1" run --out results/a "${@:2}" -- touch ran
}

# bad_limit PATTERN FLAGS...: for each verb that takes limits.
bad_limit() {
	bad_run "$@"
	bad 2 "$1" attach --name app --cgroup /app "${@:2}"
	bad 2 "$1" set app "${@:2}"
}

# helps "VERB [FLAGS]" FLAG...
helps() {
	local words flag
	read -ra words <<<"$1"
	run -0 --separate-stderr tieremu "${words[@]}" --help
	[[ ${lines[0]} == "usage: tieremu ${words[0]} "* && -z $stderr ]]
	for flag in "${@:2}"; do
		grep -q -- "^  --$flag " <<<"$output"
	done
	[[ $(wc -L <<<"$output") -le 100 ]]
}

@test "the help lists the verbs that are for users" {
	for ask in --help -h help; do
		run -0 --separate-stderr tieremu "$ask"
		for verb in doctor up down status run attach detach set waste measure selftest link study predict; do
			grep -q "^  $verb  *[a-z]" <<<"$output"
		done
		[[ $output != *helper* && -z $stderr ]]
	done
}

@test "with no verb the help goes to standard error, as bad usage" {
	run -2 --separate-stderr tieremu
	[[ -z $output && $stderr == "$(tieremu --help)" ]]
}

@test "the version is one line" {
	[[ $(tieremu --version) =~ ^tieremu\ [0-9]+\.[0-9]+[^[:space:]]*$ ]]
}

@test "each verb's help names its flags" {
	helps doctor json
	helps status json
	helps measure cpus out json
	helps "up --dry-run" local-node remote-node remote-cpus thp numa-balancing dry-run json
	helps run name out local footprint cap-by page-cache latency loi cpus injector-cpus link dry-run json
	helps attach name pid cgroup local footprint latency page-cache cpus json
	helps set local footprint latency page-cache cpus json
	helps waste leave footprint json
	helps study out local latency loi mode param repeat find-local merit slurm dry-run
	helps detach
	helps link
}

@test "output that cannot be written is a failure" {
	refused 1 'cannot write the output: No space left' sh -c 'tieremu --version >/dev/full'
}

@test "an unknown verb is refused" {
	bad 2 "unknown verb 'start'; see 'tieremu --help'" start
	bad 2 "unknown verb '--json'" --json
	bad 2 'give record, parse or set' link
	bad 2 "'show' is not a verb of 'link'" link show
}

@test "an unknown flag is refused, with the verb's help as the remedy" {
	for verb in doctor status measure attach detach set waste; do
		bad 2 "unknown flag '--colour'; see 'tieremu $verb --help'" "$verb" --colour
	done
	bad 2 "unknown flag '--colour'; see 'tieremu up --help'" up --dry-run --colour
	bad_run "unknown flag '--colour'; see 'tieremu run --help'" --colour
}

@test "a stray argument, or a flag with no value, is refused" {
	for verb in doctor status measure attach waste; do
		bad 2 "unexpected argument 'now'" "$verb" now
	done
	bad 2 "unexpected argument '1'" up --dry-run 1
	bad 2 "unexpected argument 'b'" detach a b
	bad 2 "unexpected argument '1G'" set app 1G
	bad 2 '--local needs a value' set app --local
	bad 125 '--local needs a value' run --local
}

@test "a study is refused before its first run, by the parsers of run" {
	bad 2 "unknown flag '--colour'; see 'tieremu study --help'" study --colour
	bad 2 '--local needs a value' study --local
	bad 2 'add --out DIR' study -- touch ran
	bad 2 "--local: the size '100' has no unit" study --out a --local 25%,100 -- touch ran
	bad 1 'there is no remote tier yet' study quick --out a -- touch ran
}

@test "a size with no unit is refused" {
	bad_limit "--local: the size '100' has no unit; write it like 512M" --local 100
	bad_limit "--footprint: the size '40' has no unit" --local 25% --footprint 40
	bad 2 "--leave: the size '100' has no unit" waste --leave 100
}

@test "a size that is negative, misspelt or huge is refused" {
	bad_limit "'-1G' is not a size" --local -1G
	bad_limit "'1,5G' is not a size" --local 1,5G
	bad_limit 'too large' --local 99999999T
}

@test "150% is refused" {
	bad_limit "--local: '150%' is not a percentage; give one from 0% to 100%" \
		--local 150% --footprint 1G
	bad 2 "--leave: '150%' is not a percentage" waste --leave 150% --footprint 1G
	bad_run "--loi: '150' is not a percentage" --loi 150
}

@test "a percentage with no footprint is refused, and only run offers to measure one" {
	bad_run '25% of what\? Add --footprint SIZE or --footprint measure' --local 25%
	bad 2 'of what\? Add --footprint SIZE, or' waste --leave 25%
	bad 2 "only 'run' can measure" attach --name app --cgroup /app --footprint measure
	bad 2 "only 'run' can measure" waste --leave 25% --footprint measure
}

@test "a footprint of nothing, or beyond any address space, is refused" {
	bad_limit "'0' is no footprint" --footprint 0
	bad_limit "'131073T' is no footprint" --footprint 131073T
}

@test "a footprint is not taken from a folder with no finished run" {
	bad_limit 'absent holds no finished run' --footprint ../absent
	mkdir ../earlier
	for result in '{"state": "running", "peak_bytes": 4096}' '{"state": "finished"}' '{"sta'; do
		echo "$result" >../earlier/run.json
		bad_run 'earlier holds no finished run' --local 25% --footprint ../earlier
	done
}

@test "a latency with no unit, below zero or above the limit is refused" {
	bad_limit "--latency: the time '200' has no unit" --latency +200
	bad_limit "'-200ns' is not a time" --latency -200ns
	bad_limit 'above the limit; give at most 100.0 us' --latency +100001ns
}

@test "flags that do not fit the mode are refused" {
	bad_run 'above the limit; give at most 100.0 ms' --mode paged --latency 101ms
	bad_run 'above the limit; give at most 100.0 us' --tier ran --mode direct --latency 1ms
	bad_run 'add --mode paged' --pool 1G
	bad_run 'pool is too small' --tier ran --pool 0
	bad_run 'leave out --cap-by' --mode paged --local 1G --cap-by waste
	bad_run 'leave out --page-cache' --mode paged --page-cache ignore
	bad_run 'give one of direct\|paged' --mode swap
}

@test "a value that is not a choice is refused, with the choices" {
	bad_limit 'give one of mapped\|ignore\|count' --page-cache yes
	bad_run 'give one of cgroup\|waste' --cap-by node
	bad_run 'give one of auto\|perf\|pcm\|pcm-numa\|none' --link upi
	bad 2 'give one of offline\|keep-one\|keep' up --dry-run --remote-cpus off
	bad 2 'give one of never\|madvise\|always\|keep' up --dry-run --thp off
	bad 2 'give one of auto\|off\|on\|tiering\|keep' up --dry-run --numa-balancing 0
}

@test "a malformed list is refused" {
	bad_limit "--cpus: '3-1' is not a list" --cpus 3-1
	bad 2 '--cpus: the list is empty' measure --cpus ''
	bad 2 "--remote-node: 'node1' is not a list" up --dry-run --remote-node node1
}

@test "a native latency that no memory has is refused" {
	for latency in 0 9ns 100001ns; do
		bad 2 'no memory latency; give 10ns to 100.0 us' up --dry-run --native-latency "$latency"
	done
}

@test "run and attach refuse a name that is no plain word" {
	for name in a/b .. -a 'a b' $'a\nb' "$(printf '%065d' 0)"; do
		bad_run 'is no job name; use up to 64 letters' --name "$name"
		bad 2 'is no job name; use up to 64 letters' attach --name "$name" --cgroup /app
	done
	bad_run '--name: the value is empty' --name ''
}

@test "detach refuses such a name as bad usage too" {
	bad 2 'is no job name; use up to 64 letters' detach 'a b'
}

@test "run needs a command" {
	bad 125 'no command; give one after --' run
	bad 125 'no command; give one after --' run --out results --local 1G --
}

@test "run refuses flags that are at odds" {
	bad_run 'no cap to apply; add --local' --cap-by waste
	bad_run 'no cap to apply; add --local' --cap-by waste --local max
	bad_run '--cpus and --injector-cpus overlap' --loi 10 --cpus 0-1 --injector-cpus 1-2
	bad 125 '--link writes into a result folder; add --out' run --link pcm -- touch ran
}

@test "run refuses an interval out of range" {
	bad_run '--interval is out of range; give 20.0 ms to 60.0 s' --interval 19ms
	bad_run '--interval is out of range' --interval 61s
}

@test "an --out that holds results is refused, and they stay as they are" {
	for file in run.json timeline.csv link.json link.csv link.log; do
		mkdir "../$file.d"
		echo earlier >"../$file.d/$file"
		bad_run 'already holds results; choose another --out' --out "../$file.d"
		[[ $(ls -A "../$file.d") == "$file" && $(<"../$file.d/$file") == earlier ]]
	done
}

@test "an --out that is a file is refused" {
	echo mine >../notes
	bad_run 'notes is not a folder; choose another --out' --out ../notes
	[[ $(<../notes) == mine ]]
}

@test "what needs a program's start is refused for one that is attached" {
	bad 125 'either a command, or what to attach' profile --pid 1 -- true
	bad 125 'tieremu starts can have --place' profile --pid 1 --place local:main
	bad 125 '--duration goes with --pid' profile --duration 1s -- true
	bad 2 'add --out' attach --name app --pid 1 --duration 1s
}

@test "attach needs a name and exactly one target" {
	bad 2 'give --name or --out, and either --pid or --cgroup' attach --cgroup /app
	bad 2 'give --name or --out, and either --pid or --cgroup' attach --name app
	bad 2 'give --name or --out, and either --pid or --cgroup' attach --name app --pid $$ --cgroup /app
	bad 2 "--pid: '0' is out of range" attach --name app --pid 0
	bad 2 '--cpus goes with --pid only' attach --name app --cgroup /app --cpus 0
}

@test "set needs a job and a change, and detach a job" {
	bad 2 'give a job and what to change' set app
	bad 2 'give a job and what to change' set app --json
	bad 2 'give a job and what to change' set --local 1G
	bad 2 "give the job's name" detach
}

@test "waste needs either a size or off" {
	bad 2 'give either --leave SIZE, or off' waste
	bad 2 'give either --leave SIZE, or off' waste off --leave 1G
	bad 2 "unexpected argument '1G'; give --leave SIZE" waste 1G
}

@test "measure refuses one node, and CPUs outside the local tier" {
	bad 1 'numa=fake=2' measure
	dual_socket
	BEFORE=$(snapshot)
	bad 1 'CPU 2-3 is not in the local tier; choose from 0-1,4-5' measure --cpus 0-3
}

@test "a link, a clock or a trial that cannot be is refused" {
	bad 2 'no bandwidth to set' link set
	bad 2 'add --bandwidth' link set --curve 50%:+20ns
	bad 2 'add --bandwidth' link set --peaks 50%:1GB/s
	bad 2 'more than reads get' link set --bandwidth 1GB/s --peaks 50%:3GB/s
	bad 2 'no peak with them' link set --bandwidth 1GB/s --curve 50%:+20ns/+30ns
	bad 2 'could mean bits' link set --bandwidth 100Gb/s
	bad 2 'bandwidth' up --dry-run --bandwidth 0
	bad 2 'has no unit' up --dry-run --remote-uncore 800
	bad 125 'cxl-direct' run --tier cxl -- true
	bad 2 'no trial.*chase-1us' selftest --only chase
	bad 2 'for a program' selftest --out a
	bad 2 'built-in patterns' selftest --full --out a -- touch ran
	bad 2 'after --' selftest touch ran
	bad 2 'repeat' selftest --repeat 1 -- touch ran
	bad 125 'no remote tier' selftest --out a -- touch ran
	bad_run 'leave out --calibration' --mode paged --calibration a
}
