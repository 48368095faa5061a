# SPDX-License-Identifier: MIT
# Requests under a latency, by the program's own clock. tests/bench/requests has the fine figures.
load server

# Each request is due about 20 times 30 us more.
SERVE=(--local 0 --cpus 0 --latency +30us --json)
REQUESTS=(requests --size 16M --count 2500 --rest 200us)

setup_file() {
	tieremu up --thp never
}

@test "with a fine delay the median request has its share, and without one the result says so" {
	tieremu run --local 0 --cpus 0 -- "${REQUESTS[@]}" >native
	tieremu run "${SERVE[@]}" --fine-delay -- "${REQUESTS[@]}" >fine 2>fine.json
	tieremu run "${SERVE[@]}" -- "${REQUESTS[@]}" >lumps 2>lumps.json
	agree '.[1].median_us - .[0].median_us | within(35; 560)' native fine
	holds '.percentiles_emulated and .settings.fine_delay and .delay_ns > 0.6 * .owed_ns and .delay_ns < .owed_ns' fine.json
	holds '.percentiles_emulated == false and (.reasons.percentiles_emulated | test("--fine-delay"))' lumps.json
}

@test "a fine delay holds up neither a job that owes nothing, nor a bystander on its CPU" {
	tieremu run --cpus 0 --latency +30us --fine-delay --json -- "${REQUESTS[@]}" >local 2>local.json
	tieremu run "${SERVE[@]}" --fine-delay -- sleep 600 3>&- &
	eventually compgen -G "$CONFIG/jobs/*"
	numactl -C 0 -m 1 "${REQUESTS[@]}" >bystander
	kill $! && { wait $! || true; }
	holds '.delay_ns < 0.02 * .wall_s * 1e9' local.json
	agree 'all(.median_us < 400)' local bystander
}

@test "a program that makes no system calls is not said to have had its percentiles" {
	tieremu run "${SERVE[@]}" --fine-delay -- tieremu-chase --size 8M --duration 1s >/dev/null 2>result
	holds '.latency_emulated and .percentiles_emulated == false and (.reasons.percentiles_emulated | test("far from any"))' result
}

@test "a fine delay is refused where no counters would sense it" {
	refused 125 'needs counters' tieremu run "${SERVE[@]}" --fine-delay --sensor pagetable -- true
	mkdir "$CONFIG/jobs/bare" "$CGROUPS/bare"
	echo 1 >"$CONFIG/jobs/bare/fine_delay"
	echo pagetable >"$CONFIG/jobs/bare/sensor"
	run ! tee "$CONFIG/jobs/bare/cgroup" <<</bare
	dmesg | grep 'fine_delay needs'
	rmdir "$CONFIG/jobs/bare" "$CGROUPS/bare"
}
