# SPDX-License-Identifier: MIT
# The modelled link, tier files and the uncore clock. `make bench` has the accuracy in time.
load up

TRIAD=(tieremu-triad --size 128M --steps 20000000 --json)

teardown() {
	tieremu link set --bandwidth max && kernel_log_is_clean
}

@test "a stream's bytes are counted and held to the link, and are not taken for overlapped misses" {
	# A fast host cannot slow a stream to much less than this.
	tieremu run --local 0 --bandwidth 200MB/s --json -- "${TRIAD[@]}" 2>result |
		holds '.bytes_per_s > 130e6 and .bytes_per_s < 250e6'
	holds '.link_bytes > 400e6 and .link_bytes < 700e6 and
		.link_wait_ns > 0 and .link_wait_ns < 1e9 * .wall_s and
		.settings.modelled_link.bytes_per_s == 200e6 and
		(.warnings | any(test("too fast")) | not)' result
	[[ $(<"$CONFIG/link_bytes_per_s") == max ]]
}

@test "with no link counters, a job's writes take bandwidth as --reads says, or it gives no figure" {
	mixed=(--local 0 --bandwidth 400MB/s --peaks 50%:400MB/s --json)
	tieremu run "${mixed[@]}" --reads 1:1 -- "${TRIAD[@]}" 2>result | holds '.bytes_per_s > 130e6 and .bytes_per_s < 250e6'
	holds '.link_write_bytes == .link_bytes and .settings.read_percent == 50 and
		.settings.modelled_link.peaks == [{read_percent: 50, bytes_per_s: 400e6}] and
		(.warnings | any(test("--reads")) | not)' result
	tieremu run "${mixed[@]}" -- "${TRIAD[@]}" 2>result
	holds '.latency_emulated == false and (.reasons.latency_emulated | test("--reads")) and .link_write_bytes == null' result
	[[ -z $(<"$CONFIG/link_peaks") ]]
	tieremu run --name mixed -- bash -c "cd $CONFIG/jobs/mixed && ! echo 24 >read_percent && echo 25 >read_percent"
}

@test "with no curve, the link gets the measured one, scaled to the native latency" {
	tieremu run --tier cascade-lake-upi --latency +0ns --json -- true 2>measured
	tieremu run --bandwidth 1GB/s --json -- true 2>default
	gojq -s 'map(.settings.modelled_link.curve) | transpose' measured default |
		holds "length == 7 and all(.[0].load_percent == .[1].load_percent and
			(.[0].added_ns / 176 - .[1].added_ns / $(<"$CONFIG/native_latency_ns") | fabs < 0.02))"
}

@test "a link too narrow to hold a thread gives no figure" {
	tieremu run --local 0 --bandwidth 1MB/s --link none --out a -- acts first=64M touch stream=1s 2>&1 | grep 'from a link of 1.* ran too fast'
	holds '.latency_emulated == false and (.reasons.latency_emulated | test("wider link"))' a/run.json
}

@test "past saturation the load offered and the latency grow while traffic does not, and a kill still works" {
	# A thread's queue stands still while it is off its CPU, so the test keeps to the other.
	taskset -pc 0 "$BASHPID"
	tieremu run --cpus 1 --local 0 -- tieremu-triad --size 128M --duration 5min 3>&- &
	tieremu link set --bandwidth 50MB/s --curve 100%:+1us
	is_saturated() {
		tieremu status --json >seen && holds '.modelled_link | .load_percent >= 95 and .offered_percent > 200' seen
	}
	eventually is_saturated
	# Each further 100% that is offered adds one native latency to the curve's last.
	holds ".modelled_link | .load_percent <= 105 and
		((.added_ns - 1000) / (.offered_percent / 100 - 1) / $(<"$CONFIG/native_latency_ns") | . > 0.8 and . < 1.2)" seen
	tieremu link set --bandwidth 1MB/s
	kill $!
	wait $! || status=$?
	[[ $status -eq 143 ]]
}

@test "injectors load the modelled link, and LoI is a share of it" {
	tieremu run --bandwidth 200MB/s --loi 30 --json -- sh -c \
		"for _ in 1 2; do sleep 1; cat /proc/uptime $CONFIG/jobs/injectors-*/stats; done" >injectors 2>result
	holds '.interference.basis | test("modelled link, of 200.0 MB/s")' result
	awk '/^[0-9]/ { seconds = $1 - seconds } /^link_bytes / { bytes = $2 - bytes }
		END { print bytes / seconds / 200e6 }' injectors | holds '. > 0.18 and . < 0.45'
}

@test "a tier gives latency and link, flags override it, and a link at odds with a live job is refused" {
	native=$(<"$CONFIG/native_latency_ns")
	printf 'latency = 5us\nbandwidth = 3GB/s\n' >slow.ini
	hold tieremu run --name first --tier slow.ini -- sh -c 'echo; cat'
	[[ $(<"$CONFIG/jobs/first/extra_latency_ns") == $((5000 - native)) ]]
	refused 125 "link is shared.*'first'.*link set" tieremu run --tier optane --latency +1ns -- true
	tieremu run --tier optane --latency +7ns --bandwidth 3GB/s --json -- true 2>&1 |
		holds '.settings | .extra_latency_ns == 7 and .modelled_link.bytes_per_s == 3e9'
	[[ $(<"$CONFIG/link_bytes_per_s") == 3000000000 ]]
	let_go
	[[ $(<"$CONFIG/link_bytes_per_s") == max ]]
}

@test "bad links are refused, with file and line, by the command and by the module" {
	printf '# fast\nlatency = 11ns\n' >fast.ini
	refused 125 'fast.ini:2: .*below.*native' tieremu run --tier fast.ini -- true
	printf 'bandwidth = 1GB/s\ncurve = 50%%:+90ns, 80%%:+20ns\n' >falls.ini
	refused 2 'falls.ini:2: ' tieremu link set --tier falls.ini
	refused 2 'bandwidth' tieremu link set --bandwidth 0
	for bad in link_bytes_per_s=0 'link_curve=50:90 80:20' link_curve=101:1 link_curve=5 \
		'link_curve=50:1:9 80:2' link_curve=50:1:2:3 link_peaks=100:100 link_peaks=50:0 'link_peaks=50:150 75:120' \
		'link_events=in 20 f03 0 9' 'link_events=up 20 f03 0 9' $'link_events=in 2 0 0 9\nout 2 0 0 9' \
		$'link_events=in 20 f03 0 0\nout 20 f02 0 0'; do
		run ! bash -c "echo '${bad#*=}' >$CONFIG/${bad%=*}"
	done
}

# bats test_tags=long
@test "up holds the far socket's uncore, and down restores it" {
	tieremu down
	# The machine's own /sys and /proc, with an uncore folder added.
	cpu=root/sys/devices/system/cpu
	mkdir -p $cpu
	ln -s /proc root
	ln -s /sys/{bus,fs,kernel,module} root/sys
	ln -s /sys/devices/system/node root/sys/devices/system
	ln -s /sys/devices/system/cpu/cpu[0-9] $cpu
	for die in $cpu/intel_uncore_frequency/package_0{0,1}_die_00; do
		mkdir -p "$die"
		echo 800000 >"$die/initial_min_freq_khz"
		echo 1200000 >"$die/min_freq_khz"
		echo 2400000 | tee "$die/initial_max_freq_khz" >"$die/max_freq_khz"
	done
	clocks() { cat $cpu/intel_uncore_frequency/*/m{in,ax}_freq_khz | xargs; }

	refused 1 'no uncore clock.*modprobe' tieremu up --remote-uncore 1GHz
	TIEREMU_SYSROOT=$PWD/root refused 1 'give 800 to 2400 MHz' tieremu up --remote-uncore 3GHz
	TIEREMU_SYSROOT=$PWD/root tieremu up --remote-uncore 1GHz --bandwidth 16GB/s
	[[ $(clocks) == '1200000 1000000 2400000 1000000' ]]
	[[ $(<"$CONFIG/link_bytes_per_s") == 16000000000 ]]
	tieremu down
	[[ $(clocks) == '1200000 1200000 2400000 2400000' ]]
	tieremu up --native-latency 200ns
}
