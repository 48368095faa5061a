# SPDX-License-Identifier: MIT
# The tier file that `measure` writes, against the server's own settings.
load server

setup_file() {
	tieremu up --thp never
}

# given FILE: what `run` makes of it.
given() {
	cat "$1" >&2
	tieremu run --dry-run --json --tier "$1" --latency +0ns -- true
}

# A request takes a third of a line's time, so at 1:1 both ways together carry 1.5 times as much.
@test "a link that one core fills gives its latency, its peak and a curve that rises" {
	serverctl set link=30MB/s
	tieremu measure --out far.ini
	given far.ini | holds "(.given | (.tier_latency_ns / $FAR_NS | . > 0.97 and . < 1.4) and
			(.tier_bytes_per_s / 30e6 | . > 0.9 and . < 1.02)) and
		(.settings.modelled_link.peaks | length == 1 and (.[0].bytes_per_s / 45e6 | . > 0.85 and . < 1.05)) and
		(.settings.modelled_link.curve | length > 3 and .[-1].load_percent > 85 and
			.[-1].added_ns > 2 * .[0].added_ns)"
}

@test "memory that the CPUs cannot fill gives only a latency, and no file is overwritten" {
	serverctl set link=10GB/s
	tieremu measure --out far.ini 2>said
	grep 'only the latency.*more --cpus' said
	given far.ini | holds '.given | .tier_latency_ns > 0 and .tier_bytes_per_s == null'
	cp far.ini before
	refused 1 'far.ini exists' tieremu measure --out far.ini
	refused 1 'cannot write absent/far.ini' tieremu measure --out absent/far.ini
	cmp far.ini before
}
