# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016
load up

@test "attach --pid brings what a process holds under the cap, and detach sends it back" {
	hold pages --size 100M --stay
	home=$(<"/proc/$HELD/cgroup")
	tieremu attach --name shell --pid "$HELD" --local 30M --json |
		holds "(.inherited_bytes / $MIB | . >= 100 and . < 102) and (.moved_bytes / $MIB | . > 69 and . < 72)"
	ask | local_between 29 31
	tieremu set shell --local 20M
	ask | local_between 19 21
	tieremu status --json | holds ".jobs[0] | .name == \"shell\" and .cap_held and
		.settings.local_bytes == 20 * $MIB and (.remote_bytes / $MIB | . > 79 and . < 82)"
	refused 1 "in the job 'shell' already" tieremu attach --name other --pid "$HELD"

	tieremu detach shell
	[[ $(<"/proc/$HELD/cgroup") == "$home" ]]
	ask again | local_between 100 100
	let_go
	no_jobs
}

@test "what an attached process frees leaves the cap to its new pages" {
	hold stdbuf -oL acts first=60M touch where nap=4s free=first nap=2s second=60M touch where
	tieremu attach --name app --pid "$HELD" --local 30M
	head -n 1 <&8 | holds '.local_mib[-1] | . > 28 and . < 31'
	let_go
	tieremu detach app
}

@test "pages that a process shares with its own children are counted once, and with an outsider not at all" {
	cat >family <<-'TEXT'
		data=$(head -c 30000000 /dev/zero | tr '\0' x)
		{ sleep 600; :; } &
		echo $! && read -r _ && kill $!
	TEXT
	hold dash family
	before=$(where_is "$HELD")
	tieremu attach --name child --pid "$REPORT" --local 4M --json | holds ".inherited_bytes < 2 * $MIB"
	[[ $(where_is "$HELD") == "$before" ]]
	tieremu detach child
	tieremu attach --name both --pid "$HELD" --local 4M --json |
		holds ".inherited_bytes / $MIB / $(gojq '.local_mib' <<<"$before") | . > 0.95 and . < 1.1"
	where_is "$HELD" | local_between 3 4
	tieremu detach both
	echo >&7
	let_go
}

# start_redis [CGROUP]: with about 100 MiB of keys.
start_redis() {
	ln -s /usr/bin/redis-check-rdb redis-server
	sh -c '[ -z "$0" ] || echo 0 >"$0/cgroup.procs"; exec ./redis-server "$@"' "${1:-}" \
		--port 0 --unixsocket socket --save '' --enable-debug-command yes >/dev/null 3>&- &
	REDIS=$!
	eventually redis ping
	redis debug populate 90000 key 1000
	digest=$(redis debug digest)
}

redis() {
	redis-cli -s socket "$@"
}

# The kernel's own word for each of its pages, and not the module's.
a_quarter_is_local() {
	where_is "$REDIS" | holds '.local_mib / (.local_mib + .remote_mib) / 0.25 | . > 0.95 and . < 1.05'
}

# bats test_tags=long
@test "a warm Redis that shares its cgroup comes under a quarter of itself, even as it forks, and loses no key" {
	start_redis
	tieremu attach --name redis --pid "$REDIS" --local 25% --latency +1us
	where_is "$REDIS" >&3
	a_quarter_is_local
	redis bgsave
	sleep 1
	tieremu status --json | holds ".jobs[0] | .peak_bytes < 1.1 * .settings.footprint_bytes"
	[[ $(redis debug digest) == "$digest" ]]
	a_quarter_is_local
	tieremu detach redis
	redis shutdown nosave
	no_jobs
}

# bats test_tags=long
@test "one that has its cgroup to itself stays there" {
	mkdir "$CGROUPS/service"
	start_redis "$CGROUPS/service"
	tieremu attach --name redis --pid "$REDIS" --local 25% --json | holds ".inherited_bytes < $MIB"
	[[ $(<"/proc/$REDIS/cgroup") == 0::/service && $(redis debug digest) == "$digest" ]]
	where_is "$REDIS" >&3
	a_quarter_is_local
	tieremu detach redis
	redis shutdown nosave
	wait "$REDIS"
	rmdir "$CGROUPS/service"
}

@test "attach --out and profile --pid record a process, which outlives them however they end" {
	tieremu-chase --size 40M --duration 5min >/dev/null 3>&- &
	chase=$!
	is_warm() { (($(awk '/RssAnon/ { print $2 }' "/proc/$chase/status") > 40 * 1024)); }
	eventually is_warm
	tieremu profile --modes heat,sites --link none --pid $chase --local 25% --duration 2s --out a
	holds ".attached and .cap_held and (.peak_local_bytes / $MIB | . > 9 and . < 11) and .profile.left_out.sites and
		(.heat.remote_accesses / .heat.accesses | . > 0.6 and . < 0.9) and (.wall_s | . >= 2 and . < 3)" a/run.json
	for signal in TERM KILL; do
		tieremu attach --pid $chase --local 5M --latency +1us --out $signal 3>&- &
		eventually grep -q '^1\.' $signal/timeline.csv
		kill -$signal $!
		wait $! || [[ $signal == KILL ]]
		eventually no_jobs
	done
	holds '.state == "finished" and .exit_status == null and .delay_ns > 0 and .percentiles_emulated == false' TERM/run.json
	tieremu attach --pid $chase --local 5M --out b 3>&- &
	eventually test -e b/run.json
	kill $chase
	wait $!
	holds '.state == "finished" and (.warnings | any(test("has ended")))' b/run.json
	no_jobs
}

@test "a process that ends while it is attached is an error, and leaves nothing" {
	hold pages --size 400M --stay
	{ until read -r _ <"$CGROUPS/tieremu/brief/cgroup.procs"; do :; done; kill "$HELD"; } 2>/dev/null 3>&- &
	refused 1 "process $HELD ended while" tieremu attach --name brief --pid "$HELD" --local 1M
	no_jobs
}

# bats test_tags=long
@test "attach --cgroup moves the excess out, and caps a large tree of cgroups as one" {
	mkdir -p "$CGROUPS"/box/{1..300}
	echo +memory >"$CGROUPS/box/cgroup.subtree_control"
	hold sh -c "echo 0 >$CGROUPS/box/300/cgroup.procs; exec pages --size 100M --stay"
	tieremu attach --name box --cgroup "$CGROUPS/box" --local 30M
	ask | local_between 29 31
	ask again | local_between 28 31
	refused 1 'overlaps the job' tieremu attach --name inner --cgroup /box/1
	tieremu detach box
	let_go
	rmdir "$CGROUPS"/box/{1..300} "$CGROUPS/box"
}

@test "what cannot be attached, set or detached is refused, and leaves no job" {
	mkdir -p "$CGROUPS/outer/bare"
	refused 1 'no memory controller.*subtree_control' tieremu attach --name a --cgroup /outer/bare
	echo 0 >"$CGROUPS/outer/cpuset.mems"
	refused 1 'add it to cpuset.mems' tieremu attach --name a --cgroup /outer
	rmdir "$CGROUPS/outer/bare" "$CGROUPS/outer"
	refused 1 'no cgroup' tieremu attach --name a --cgroup /../..
	refused 1 'no process' tieremu attach --name a --pid 4000000
	refused 1 'cannot move process 2' tieremu attach --name a --pid 2
	refused 1 "no job 'a'" tieremu set a --local 1M
	refused 1 "no job 'a'" tieremu detach a
	no_jobs
}
