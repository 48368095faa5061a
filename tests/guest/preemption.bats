# SPDX-License-Identifier: MIT
# Whose time a delay is, and whom it holds up: for kernels that time interrupts, or preempt lazily.
load dual/up

TIMEFORMAT='{"wall": %R, "user": %U, "system": %S}'

# beside_chase LATENCY CMD...: times both on one CPU, into the files neighbour and own.
beside_chase() {
	rm -rf out
	{ time tieremu run --local 0 --cpus 0 --latency "$1" --link none --out out -- tieremu-chase --size 96M --duration 10min &>/dev/null || true; } 2>own 3>&- &
	is_chasing() { (($(tail -n 1 out/timeline.csv | cut -d, -f3 | tr -dc 0-9)0 >= 96 * MIB * 10)); }
	PATIENCE=200 eventually is_chasing
	{ time taskset -c 0 "${@:2}" >/dev/null || true; } 2>neighbour
	pkill -x tieremu-chase
	wait
}

@test "a delay is the thread's own time, so a busy neighbour on its CPU gets half of that" {
	beside_chase +20us timeout 6 sh -c 'while :; do :; done'
	cat own neighbour
	gojq -s . own out/run.json | holds '.[1].delay_ns > 1e9 and .[0].user + .[0].system > 0.9 * .[1].delay_ns / 1e9'
	holds '(.user + .system) / .wall | . > 0.4 and . < 0.6' neighbour
}

@test "a neighbour that wakes gets the CPU from a delay as soon as from the program" {
	# At +1ns the module does all but spin.
	for latency in +1ns +20us; do
		beside_chase $latency requests --size 2M --loads 0 --count 2000 --rest 1ms
		cat neighbour >>both
	done
	gojq -rs '"# \(map(.wall)) s"' both >&3
	gojq -s . both | holds '.[1].wall / .[0].wall | . > 0.6 and . < 1.5'
}
