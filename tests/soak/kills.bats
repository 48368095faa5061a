# SPDX-License-Identifier: MIT
# SIGKILL at seeded moments of up, run and down.
load ../guest/guest

KILLS=${SOAK_KILLS:-50}
RUN=(tieremu run --local 16M --out out)
CHASE=(-- tieremu-chase --size 32M --duration 1s)

# Each takes the machine from as it was to where the victim starts, and names that.
ready_up() { victim=(tieremu up --bandwidth 1GB/s); }
ready_direct() {
	tieremu up --native-latency 200ns
	victim=("${RUN[@]}" --latency +1us --bandwidth 200MB/s --loi 30 --link pcm-numa "${CHASE[@]}")
}
ready_paged() {
	tieremu up --native-latency 200ns
	victim=("${RUN[@]}" --mode paged --pool 64M --link none "${CHASE[@]}")
}
ready_waste() {
	tieremu up --native-latency 200ns
	victim=(tieremu run --cap-by waste --local 300M "${CHASE[@]}")
}
ready_down() {
	tieremu up --native-latency 200ns
	tieremu waste --leave 500M
	victim=(tieremu down)
}

# Starts the victim, and sets $took to its microseconds.
time_victim() {
	local start=${EPOCHREALTIME/./}
	"${victim[@]}"
	took=$((${EPOCHREALTIME/./} - start))
}

nothing_runs() {
	! grep -sE '^(lbench|pcm|tieremu)' /proc/[0-9]*/comm | grep .
}

@test "after SIGKILL at any moment, one down restores the machine" {
	local kinds=(up direct paged waste down) kill kind delay landed=0
	local -A lengths
	PATH=$ROOT/tests/host/standins:$PATH
	RANDOM=${SOAK_SEED:-1}
	before=$(machine_state)
	for kind in "${kinds[@]}"; do
		"ready_$kind" && time_victim && tieremu down && rm -rf out
		lengths[$kind]=$took
	done >/dev/null 2>&1

	for ((kill = 0; landed < KILLS; kill++)); do
		((kill < 3 * KILLS))
		kind=${kinds[landed % ${#kinds[@]}]}
		delay=$((${lengths[$kind]} * RANDOM / 32768))
		"ready_$kind" &>/dev/null
		"${victim[@]}" &>said 3>&- &
		sleep "${delay}e-6"
		# Every other time the run's root helper goes too, and cleans up nothing.
		if ((kill % 2)); then pkill -KILL -x tieremu || true; else kill -KILL $! || true; fi
		status=0
		wait $! || status=$?
		echo "kill $kill: $kind after $delay us, status $status"
		((status != 137)) || landed=$((landed + 1))

		tieremu down
		diff <(echo "$before") <(machine_state)
		eventually nothing_runs
		rm -rf out
	done
	echo "# restored after $landed kills, and $((kill - landed)) that came too late" >&3
}
