#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# `link record` on a made-up two-socket machine, with the collectors of standins/.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031 # bats sets stderr, and runs each test in a subshell

load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp -r "$BATS_TEST_DIRNAME/standins" bin
	mkdir -p state machine/{run,proc/sys/kernel,sys/module/msr/parameters}
	for cpu in 0 1; do
		mkdir -p machine/sys/devices/system/cpu/cpu$cpu/topology
		echo $cpu >machine/sys/devices/system/cpu/cpu$cpu/topology/physical_package_id
		printf 'processor\t: %d\nphysical id\t: %d\n\n' $cpu $cpu >>machine/proc/cpuinfo
	done
	PMU=machine/sys/bus/event_source/devices/uncore_upi_0
	WATCHDOG=machine/proc/sys/kernel/nmi_watchdog
	MSR_WRITES=machine/sys/module/msr/parameters/allow_writes
	mkdir -p $PMU
	echo 0-1 >$PMU/cpumask
	echo 1 >$WATCHDOG
	echo default >$MSR_WRITES

	# With both PATH and the root replaced, the machine's own collectors cannot be found.
	ISOLATED=(env "PATH=$PWD/bin" "TIEREMU_SYSROOT=$PWD/machine" "STANDIN_STATE=$PWD/state")
	RECORD=("${ISOLATED[@]}" "$ROOT/build/bin/tieremu" link record --interval 50ms)
}

# No test may leave a collector behind, or a setting changed.
teardown() {
	local left

	left=$(live_collectors)
	# shellcheck disable=SC2086
	kill -KILL $left ${recorder-} 2>/dev/null || true
	[[ -z $left && $(<"$WATCHDOG") == 1 ]]
}

live_collectors() {
	local pid

	[[ -e state/calls ]] || return 0
	while read -r pid _; do
		if grep -qsaF "$PWD/" "/proc/$pid/cmdline"; then echo "$pid"; fi
	done <state/calls
}

no_collector_lives() {
	[[ -z $(live_collectors) ]]
}

# The collectors that were started, in order.
started() {
	grep -v -e --help state/calls | cut -d' ' -f2 | xargs
}

eventually() {
	for _ in {1..400}; do
		"$@" && return
		sleep 0.025
	done
	return 1
}

record() {
	"${RECORD[@]}" --out out --duration 300ms "$@"
}

# Records with no end in the background, and returns once a few samples are in.
start_recorder() {
	"${RECORD[@]}" --out out "$@" >stdout 2>stderr 3>&- &
	recorder=$!
	eventually grep -qs Detected out/link.log
	sleep 0.3
}

await_recorder() {
	status=0
	wait "$recorder" || status=$?
	recorder=
}

# rate_is KEY PER_SECOND: the total is what the stand-in gives in the time covered.
rate_is() {
	holds ".covered_s > 0 and (.$1 / .covered_s / $2 - 1 | fabs) < 1e-6" out/link.json
}

one_socket() {
	sed -i '4,$d' machine/proc/cpuinfo
}

NO_FIGURES='[.basis, .covered_s, .total_in_bytes, .total_out_bytes, .local_accesses,
	.remote_accesses] == [null, null, null, null, null, null]'

@test "perf gives bytes in and out, read on the near socket alone" {
	record --link perf
	rate_is total_in_bytes 640e6
	rate_is total_out_bytes 320e6
	holds '.tool == "perf" and .basis == "counted" and .partial == false
		and .remote_accesses == null and (.reason | test("pcm-numa"))' out/link.json
	grep -q -- ' -C 0 ' state/calls
}

@test "perf adds up QPI's two classes of received data" {
	mv "$PMU" "${PMU/upi/qpi}"
	record --link perf
	rate_is total_in_bytes 640e6
	rate_is total_out_bytes 320e6
}

@test "counts that perf scaled up are called estimated" {
	STANDIN_PERF=shared run -0 record --link perf
	[[ $output == Estimated* ]]
	holds '.basis == "estimated"' out/link.json
}

@test "pcm gives bytes, without the row from before the run" {
	record --link pcm
	rate_is total_in_bytes 960e6
	rate_is total_out_bytes 2400e6
	holds ".tool == \"pcm\" and .partial == false and .local_accesses == null
		and .covered_s < $(grep -c '^[0-9]' out/link.csv) * 0.05 - 0.01" out/link.json
}

@test "an old pcm.x in sbin, which cannot flush, gives the same rates" {
	mkdir -p machine/usr/local/sbin
	mv bin/pcm machine/usr/local/sbin/pcm.x
	cp bin/common.bash machine/usr/local/sbin
	STANDIN_PCM=old record --link pcm
	rate_is total_in_bytes 960e6
	[[ $(started) == pcm.x ]]
}

@test "pcm on Haswell has null incoming bytes, and the summary says why" {
	STANDIN_PCM=haswell run -0 record --link pcm
	[[ $output == *"no incoming bytes"* ]]
	rate_is total_out_bytes 2400e6
	holds '.total_in_bytes == null' out/link.json
}

@test "pcm-numa gives accesses, with the blocks that it held back" {
	record --link pcm-numa
	rate_is local_accesses 3e6
	rate_is remote_accesses 1e6
	holds '.covered_s >= 0.3 and .covered_s < 3 and .total_in_bytes == null and .partial == false' out/link.json
}

@test "--json prints what link.json holds" {
	record --json >printed
	cmp printed out/link.json
}

@test "'link parse' reads the folder of each collector, at the same rates" {
	record --link perf && mv out perf
	record --link pcm && mv out pcm
	record --link pcm-numa
	tieremu link parse --json perf | holds '.total_in_bytes / .total_out_bytes - 2 | fabs < 1e-6'
	tieremu link parse --json pcm |
		holds ".total_in_bytes == $(grep -c '^[0-9]' pcm/link.csv) * 48e6"
	tieremu link parse --json out | holds ".remote_accesses == $(jq .remote_accesses out/link.json)"
}

@test "auto takes perf where the kernel lists link counters" {
	record
	[[ $(started) == perf ]]
}

@test "auto takes pcm on two sockets without them" {
	rm -r "$PMU"
	record
	[[ $(started) == pcm ]]
	rate_is total_in_bytes 960e6
}

@test "auto takes pcm-numa when the far socket is offline, and names keep-one" {
	rm bin/perf
	one_socket
	record
	[[ $(started) == pcm-numa ]]
	holds '.reason | test("perf: not installed.*pcm: .*keep-one")' out/link.json
}

@test "auto starts no PCM beside a job's pmu sensor, and no pcm-numa on a split socket" {
	rm -r "$PMU"
	mkdir -p machine/sys/kernel/config/tieremu/jobs/other machine/sys/devices/system/node/node{0,1}
	echo pmu >machine/sys/kernel/config/tieremu/jobs/other/sensor
	refused 1 "counters of a job's pmu sensor" record

	echo pagetable >machine/sys/kernel/config/tieremu/jobs/other/sensor
	printf 'processor\t: 0\nphysical id\t: 0\n' >machine/proc/cpuinfo
	echo 0 >machine/sys/devices/system/cpu/cpu1/topology/physical_package_id
	echo 0-1 >machine/sys/devices/system/node/has_memory
	for node in 0 1; do echo $node >machine/sys/devices/system/node/node$node/cpulist; done
	refused 1 "other clusters for remote" record
	[[ ! -e state/calls ]]
	record --link pcm-numa
}

@test "auto passes over collectors that run but do not count, and keeps none of their rows" {
	STANDIN_PERF=unsupported STANDIN_PCM=bios record
	[[ $(started) == "perf pcm pcm-numa" ]]
	rate_is remote_accesses 1e6
	holds '.partial == false and (.reason | test("does not count.*BIOS"))' out/link.json
	[[ $(head -1 out/link.csv) == INFO:* ]]
	run -1 grep -ai upi out/link.csv
}

@test "each refusal of a collector is one line with its cause, and leaves no folder" {
	while IFS='|' read -r tool manner pattern; do
		[[ $EUID -ne 0 && $manner =~ no-msr|paranoid ]] && pattern=sudo
		STANDIN_PERF=$manner STANDIN_PCM=$manner STANDIN_PCM_NUMA=$manner \
			refused 1 "$tool: .*$pattern" "${RECORD[@]}" --link "$tool" --out new/out
		[[ ! -e new ]]
	done <<-'CASES'
		pcm|no-msr|modprobe msr
		pcm|amd|does not support this processor
		pcm|no-vpmu|virtual machine
		pcm|busy|another program holds
		pcm|exception|status 255.*bad topology
		pcm|cpuset|cpuset hides a socket
		pcm|bios|BIOS hides
		pcm-numa|unknown-cpu|takes a Xeon server
		perf|paranoid|perf_event_paranoid
		perf|unsupported|does not count
	CASES
}

@test "pcm on one socket is refused, with the way to keep a far CPU" {
	one_socket
	refused 1 'one socket.*keep-one' record --link pcm
}

@test "a busy pcm-numa's question does not take the user's input" {
	echo mine >input
	STANDIN_PCM_NUMA=busy run -0 --separate-stderr record --link pcm-numa -- /bin/cat <input
	[[ $output == mine && $stderr == *"another program holds"* ]]
}

@test "with no collector, --json has null figures and a reason for each" {
	rm bin/p*
	refused 1 'perf: not installed.*linux-perf.*pcm and pcm-numa: not installed' record --json
	holds "$NO_FIGURES and .tool == null and (.reason | test(\"not installed\"))" <<<"$output"
	[[ ! -e out ]]
}

@test "with no counters the command still runs, after a warning, and its figures are null" {
	rm -r "$PMU"
	STANDIN_PCM=no-vpmu STANDIN_PCM_NUMA=no-vpmu run -7 record -- /bin/sh -c 'echo ran; exit 7'
	[[ ${#lines[@]} -eq 2 && ${lines[0]} == *warning*"virtual machine"* && ${lines[1]} == ran ]]
	holds "$NO_FIGURES and (.reason | test(\"virtual machine\"))" out/link.json
	[[ ! -e out/link.csv ]]
	grep -q vPMU out/link.log
}

@test "a run shorter than pcm-numa's interval has null figures" {
	refused 1 'before one whole interval' record --link pcm-numa --interval 1s --duration 1ms
	holds "$NO_FIGURES" out/link.json
}

@test "a run shorter than perf's interval is covered by its last sample" {
	record --link perf --interval 500ms -- /bin/sleep 0.1
	rate_is total_in_bytes 640e6
}

@test "counts that fall to 0 are missing data, not idleness" {
	for tool in perf pcm pcm-numa; do
		rm -rf out
		STANDIN_PERF=zero STANDIN_PCM=zero STANDIN_PCM_NUMA=zero \
			run -0 record --link $tool --interval 250ms --duration 750ms
		[[ $output == *"warning: the figures cover only part"* ]]
		holds '.partial and .covered_s <= 0.5 and (.reason | test("read 0"))' out/link.json
	done
}

@test "a PCM tool that someone runs meanwhile makes the figures partial" {
	record --link pcm --duration 0 -- /bin/sh -c \
		'/bin/sleep 0.2; pcm-numa 0.02 -csv -i=1 >/dev/null 2>&1; /bin/sleep 0.2'
	rate_is total_in_bytes 960e6
	holds '.partial and (.reason | test("other PCM tool"))' out/link.json
}

@test "a collector that dies leaves partial figures, and the machine's settings come back" {
	STANDIN_PCM=crash record --link pcm --interval 250ms --duration 1s
	rate_is total_in_bytes 960e6
	holds '.partial and (.reason | test("ended before the run did.*signal 9"))' out/link.json
	[[ $(<"$WATCHDOG") == 1 && $(<"$MSR_WRITES") == default ]]
}

@test "a collector that ignores the stop is killed" {
	STANDIN_PCM=deaf record --link pcm
	holds '.partial and (.reason | test("was killed"))' out/link.json
}

@test "SIGINT, SIGTERM and SIGHUP each end the recording cleanly" {
	for signal in INT TERM HUP; do
		rm -rf out
		start_recorder --link pcm-numa
		[[ $(<"$WATCHDOG") == 0 ]]
		kill -$signal "$recorder"
		await_recorder
		[[ $status -eq 0 && $(<"$MSR_WRITES") == default ]]
		rate_is remote_accesses 1e6
		no_collector_lives
	done
}

@test "a signal during set-up starts neither the next collector nor the command" {
	rm -r "$PMU"
	STANDIN_PCM=stuck "${RECORD[@]}" --out out -- /bin/touch ran 2>stderr 3>&- &
	recorder=$!
	eventually grep -qs 'Num sockets' out/link.log
	kill -TERM "$recorder"
	await_recorder
	[[ $status -eq 1 && $(started) == pcm && ! -e out && ! -e ran ]]
	grep -q 'a signal came' stderr
}

@test "a recorder that is killed takes its collector along, and the data stays readable" {
	start_recorder --link pcm-numa
	kill -KILL "$recorder"
	await_recorder
	eventually no_collector_lives
	tieremu link parse --json out | holds '.remote_accesses > 0'

	[[ $(<"$MSR_WRITES") == on ]]
	rm -r out
	(umask 077 && record --link pcm-numa -- /bin/sh -c 'umask >mask; /bin/sleep 0.2')
	[[ $(<"$MSR_WRITES") == default && $(<mask) == 0077 && ! -e machine/run/tieremu/journal.json ]]
}

@test "the line that PCM writes among its data on SIGCONT does not spoil the figures" {
	start_recorder --link pcm-numa
	kill -CONT "$(live_collectors)"
	sleep 0.15
	kill -INT "$recorder"
	await_recorder
	grep -q DEBUG: out/link.csv
	rate_is remote_accesses 1e6
}

@test "the command keeps its streams and its exit status" {
	run -3 --separate-stderr record --duration 0 -- /bin/sh -c '/bin/cat; /bin/sleep 0.1; exit 3' <<<in
	[[ $output == in && $stderr == "Counted by perf"* ]]
}

@test "a signal reaches the command, whose status becomes 128 + N" {
	start_recorder --link pcm -- /bin/sh -c '/bin/sleep 0.1; : >begun; exec /bin/sleep 20'
	eventually test -e begun
	kill -TERM "$recorder"
	await_recorder
	[[ $status -eq 143 ]]
	rate_is total_in_bytes 960e6
}

@test "a command that outlasts --duration is left to finish" {
	record --duration 100ms -- /bin/sh -c \
		'until [ -e out/link.json ]; do /bin/sleep 0.05; done; /bin/sleep 0.1; : >finished'
	[[ -e finished ]]
}

@test "a command that cannot be run gives 127 or 126, and leaves no folder" {
	run -127 record -- absent
	[[ $output == "tieremu: cannot run 'absent'"* ]]
	refused 126 'cannot run' record -- ./machine/proc/cpuinfo
	[[ ! -e out ]]
}

# Only root can act as another user. For anyone else, SUDO_UID must change nothing.
@test "under sudo the caller owns the files and the command, and no collector outlives a kill" {
	local caller=$EUID

	[[ $EUID -eq 0 ]] && caller=$(id -u nobody)
	chmod 777 .
	SUDO_UID=$(id -u nobody) start_recorder --link pcm -- /bin/sh -c \
		'/usr/bin/id -u; /usr/bin/id -ru; while [ -e /proc/$PPID ]; do /bin/sleep 0.05; done'
	eventually test -s stdout
	kill -KILL "$recorder"
	await_recorder
	eventually no_collector_lives
	[[ $(sort -u stdout) == "$caller" && $(stat -c %u out out/link.* | sort -u) == "$caller" ]]
}

@test "a second capture is refused, and the first is unharmed" {
	start_recorder --link pcm
	refused 1 'another capture' "${RECORD[@]}" --out second --duration 100ms
	kill -INT "$recorder"
	await_recorder
	[[ ! -e second && $(started) == pcm ]]
	holds '.partial == false' out/link.json
}

@test "nothing is started while a PCM tool runs" {
	mkdir machine/proc/4242
	echo '4242 (pcm-memory) S 1' >machine/proc/4242/stat
	refused 1 'pcm-memory \(process 4242\).*stop it first' record
	[[ ! -e state/calls ]]
}

@test "a folder that holds results is refused and left as it was" {
	for file in link.csv link.log link.json run.json; do
		rm -rf out && mkdir out && echo kept >out/$file
		refused 1 'already holds results; choose another --out' record
		[[ $(ls out) == "$file" && $(<out/$file) == kept && ! -e state/calls ]]
	done
}

@test "a folder with other files, and a name with odd characters, are fine" {
	mkdir 'a b;$x' && echo kept >'a b;$x/notes'
	record --out 'a b;$x'
	[[ $(cd 'a b;$x' && echo *) == "link.csv link.json link.log notes" ]]
}

@test "bad input gets one line, and starts nothing" {
	touch file
	refused 2 'give --out DIR' "${RECORD[@]}"
	refused 2 'unit' record --interval 5
	refused 2 'unit' record --duration 10
	refused 2 '20ms to 60s' record --interval 1ms
	refused 2 '20ms to 60s' record --interval 2min
	refused 2 'pcm-numa' record --link pcm-memory
	refused 2 'bogus' record --bogus
	refused 1 'choose another --out' record --out file
	refused 1 'choose another --out' record --out file/below
	refused 2 'give record, parse or set' tieremu link
	refused 2 'give record, parse or set' tieremu link replay
	[[ ! -e out && ! -e state/calls ]]
}

@test "capture-upi records into its folder, and passes flags on" {
	ln -s "$ROOT/build/bin/tieremu" bin
	"${ISOLATED[@]}" "$ROOT/scripts/capture-upi" out --link pcm --interval 50ms --duration 200ms
	rate_is total_in_bytes 960e6
	refused 2 'usage: capture-upi DIR' "$ROOT/scripts/capture-upi"
}
