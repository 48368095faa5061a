# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Memory servers on loopback, for the tests and the benchmark.

SERVER_PIDS=()

# serve PROVIDER SIZE...: starts a server of each size, and sets the clients' variables.
serve() {
	local provider=$1 size address log
	shift
	export RMAP_TOKEN_FILE=$PWD/token RMAP_SERVERS=
	[[ -e token ]] || (umask 077 && echo "word-$SRANDOM" >token)
	for size; do
		log=server${#SERVER_PIDS[@]}
		mkfifo "$log.out"
		rmap-server --listen 127.0.0.1:0 --size "$size" --token-file token --provider "$provider" \
			>"$log.out" 2>"$log.log" 3>&- &
		SERVER_PIDS+=($!)
		read -r _ _ address _ <"$log.out" || ! cat "$log.log" || return
		rm "$log.out"
		RMAP_SERVERS+=${RMAP_SERVERS:+,}$address
	done
}

stop_servers() {
	local pid
	for pid in "${SERVER_PIDS[@]}"; do
		kill -KILL "$pid" || true
		wait "$pid" || true
	done 2>/dev/null
	SERVER_PIDS=()
}

# stored_mib NUMBER: the memory that the kernel has given that server for its clients' data.
stored_mib() {
	local file
	file=$(find "/proc/${SERVER_PIDS[$1]}/fd" -lname '/memfd:rmap*')
	echo $(($(stat -Lc %b "$file") >> 11))
}

# soon CMD...: CMD succeeds within 30 s.
soon() {
	local deadline=$((SECONDS + 30))
	until "$@"; do
		((SECONDS < deadline)) || return
		sleep 0.05
	done
}
