#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# librmap, against servers on loopback.
# shellcheck disable=SC2154 # bats sets stderr

load common
load rmap

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export RMAP_LOCAL=4M RMAP_CHUNK=4K RMAP_TIMEOUT=60s
}

teardown() {
	stop_servers
}

# churns BUDGET_KIB CHUNK MIB THREADS STEPS
churns() {
	RMAP_LOCAL=$1K RMAP_CHUNK=$2 rmap-data churn "$3M" "$4" "$5" >figures
	holds "(.resident / 1024 | . >= $1 and . <= $1 + 16384) and .stored >= ($3 * 1024 - $1) * 1024" figures
}

last_two_are_empty() {
	(($(stored_mib -1) + $(stored_mib -2) == 0))
}

@test "1 GiB through 64 MiB is right, with 4 threads and 2 servers over tcp, in 16 MiB more" {
	serve tcp 1G 1G
	churns 65536 64K 1024 4 20000
}

@test "so is a quarter of that over shm, with chunks of 4 KiB" {
	serve shm 1G 1G
	churns 16384 4K 256 4 25000
}

@test "the least budget, 16 chunks, is enough at each size of chunk, and one less is refused" {
	for provider in tcp shm; do
		serve $provider 1G 1G
		churns 64 4K 8 4 4000
		churns 1024 64K 16 4 1000
		churns 32768 2M 64 4 100
	done
	RMAP_LOCAL=60K refused 1 'EINVAL: .*under 16 chunks.*give 64' rmap-regions hold 1M
}

@test "the bytes are right over rxm too, the layer that verbs needs" {
	serve 'tcp;ofi_rxm' 1G 1G
	RMAP_CHUNK=256K rmap-data churn 16M 4 500
}

@test "64 threads that each need four chunks at once get on within 16" {
	serve shm 1G
	RMAP_LOCAL=64K timeout 100 rmap-data straddle
}

@test "a write that races with the eviction of its chunk is never lost" {
	for provider in tcp shm; do
		serve $provider 1G
		RMAP_LOCAL=64K rmap-data race 3000 | holds '.races > 20'
		RMAP_LOCAL=4M RMAP_CHUNK=256K rmap-data race 1000 | holds '.races > 10'
	done
	RMAP_LOCAL=64K rmap-data race 1500 driver | holds '.races > 10'
}

@test "threads make, pin, resize and free regions at once" {
	serve shm 1G 1G
	RMAP_LOCAL=1M rmap-data turnover
}

@test "a chunk never written is never fetched, a clean one never sent back, and what fits stays" {
	serve shm 1G
	rmap-cache unwritten
	rmap-cache clean
	rmap-cache fits
}

@test "the budget goes to the region that is in use" {
	serve shm 1G
	rmap-cache recency
}

@test "a pass up or down is fetched ahead, a random one is not, and advice is taken" {
	serve shm 1G
	rmap-cache ahead
	rmap-cache prefetch
}

@test "pinned chunks stay, within the budget" {
	serve shm 1G
	rmap-cache pin
}

@test "metadata is at most 16 bytes a chunk, and a region of 1 TiB maps with no memory" {
	serve shm 2T
	rmap-cache metadata | holds '.counted > 0 and .counted <= 16 and .resident <= 16'
	rmap-cache terabyte
}

@test "10,000 regions, and realloc" {
	serve tcp 1G 1G
	rmap-regions many
	rmap-regions resize
}

@test "a call that makes no sense fails with its errno, and harms nothing" {
	serve shm 1G
	rmap-regions misuse
}

@test "read, write, sockets, stdio, copies between processes and madvise work on a region" {
	serve shm 1G
	for calls in files streams sockets peers dropped; do RMAP_LOCAL=1M rmap-io $calls; done
}

@test "a shared region outlives its maker, is read-only, and ends with its name and last user" {
	serve tcp 1G 1G
	rmap-regions share table
	rmap-regions open_shared table &
	RMAP_SERVERS=${RMAP_SERVERS#*,},${RMAP_SERVERS%,*} rmap-regions open_shared table
	wait $!
	run -139 rmap-regions open_shared table write
	RMAP_SERVERS=${RMAP_SERVERS#*,} refused 1 'list the same servers' rmap-regions open_shared table
	rmap-regions open_shared table unlink
	refused 1 'no region is shared' rmap-regions open_shared table
	soon last_two_are_empty
}

@test "a forked child sees the memory as it was at the fork, and each keeps its own changes" {
	for provider in tcp shm; do
		serve $provider 1G 1G
		RMAP_LOCAL=1M rmap-forks apart
	done
	RMAP_CHUNK=256K rmap-forks apart
	for case in generations busy shared; do RMAP_LOCAL=1M RMAP_CHUNK=32K rmap-forks $case; done
	soon last_two_are_empty
}

@test "a child that only closes its descriptors and calls exec gets no worker, and a bare fork no zeros" {
	serve shm 1G
	rmap-forks execs "${SERVER_PIDS[0]}"
	rmap-forks bare
}

@test "children share one copy of what their parent changes, and a full server harms only its readers" {
	serve shm 17M
	RMAP_LOCAL=1M rmap-forks siblings 0
	serve shm 10M
	RMAP_LOCAL=1M run -0 rmap-forks siblings 125
	[[ $output == *'--size leaves room'* ]]
}

@test "buffers that io_uring, a driver or a file system holds stay local, and leave once they are free" {
	serve shm 1G
	for case in registered registered_without_move by_a_driver; do rmap-held $case; done
	RMAP_CHUNK=256K rmap-held registered
	RMAP_CHUNK=64K rmap-held by_a_driver
	stop_servers
	serve tcp 1G
	unshare --map-root-user --mount rmap-held by_a_file_system
}

@test "a read that races with the eviction of its buffer is never lost" {
	serve shm 1G
	RMAP_LOCAL=1M RMAP_CHUNK=64K timeout 100 rmap-held in_flight 16M file
	RMAP_LOCAL=64K timeout 100 rmap-held briefly_registered 512K
}

@test "a program whose registered buffers fill the budget ends with 125 and the remedy" {
	serve shm 1G
	RMAP_TIMEOUT=2s refused 125 'has held nearly all of 4.*raise --local' timeout 60 rmap-held too_much
}

@test "one write stays one, and one read too, among processes that share a file" {
	serve shm 1G
	RMAP_LOCAL=1M RMAP_CHUNK=64K rmap-io records
	[[ $(rmap-io one_write) == 1 ]]
}

@test "a program that closes all its descriptors ends with a message, and reads no zeros" {
	serve shm 1G
	RMAP_TIMEOUT=1s refused 125 'closed' timeout 30 rmap-regions close_all
}

@test "settings that are missing or wrong are named" {
	refused 1 'set RMAP_SERVERS' rmap-regions hold 1M
	serve shm 1G
	RMAP_LOCAL=4 refused 1 'RMAP_LOCAL: .*unit' rmap-regions hold 1M
	RMAP_SPREAD=odd refused 1 'RMAP_SPREAD: ' rmap-regions hold 1M
	RMAP_SERVERS=$RMAP_SERVERS,$RMAP_SERVERS refused 1 twice rmap-regions hold 1M
	RMAP_TOKEN_FILE=none refused 1 'none.*make one' rmap-regions hold 1M
	printf '\xef\xbb\xbf\r\n %s \r\n\r\n' "$(<token)" >saved
	RMAP_TOKEN_FILE=saved RMAP_SERVERS=" $RMAP_SERVERS, " RMAP_SPREAD=Even rmap-regions hold 1M
}
