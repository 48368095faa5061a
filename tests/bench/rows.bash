# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # the benchmarks use these
# A benchmark's figures beside their targets.
missed=0

# row WHAT FILE [CONDITION on the median m, TARGET]: the median of FILE, which it leaves in $middle.
row() {
	local low high verdict=''
	read -r middle low high < <(median <"$2") || exit
	if (($# > 2)); then
		verdict="  $4: met"
		awk -v m="$middle" "BEGIN { exit !($3) }" || verdict="  $4: MISSED" missed=1
	fi
	[[ $high == inf ]] || verdict="  ($low to $high)$verdict"
	printf '%-52s %8s%s\n' "$1" "$middle" "$verdict"
}

ratio() {
	awk "BEGIN { print $1 / $2 }"
}

# cost CMD...: prints its seconds and its peak memory in MiB, or nothing if it fails.
cost() {
	python3 -c 'if 1:
		import os, subprocess, sys, time
		start = time.monotonic()
		child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
		_, status, usage = os.wait4(child.pid, 0)
		sys.exit(status or print(round(time.monotonic() - start, 2), usage.ru_maxrss >> 10))' "$@"
}
