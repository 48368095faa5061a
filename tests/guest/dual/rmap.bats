#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# rMap for a user with no root, on Debian's kernels, with no module.
# shellcheck disable=SC2016
load ../guest

# The checkout may lie where other users cannot look.
setup_file() {
	mkdir -p /opt/rmap/{bin,lib/tieremu,tests/bin}
	cp "$ROOT"/build/bin/rmap-* /opt/rmap/bin
	cp "$ROOT"/build/lib/librmap.so.1 /opt/rmap/lib
	cp "$ROOT"/build/lib/tieremu/librmap-preload.so /opt/rmap/lib/tieremu
	cp "$ROOT"/build/tests/bin/{rmap-{io,data,held,forks},window.*} /opt/rmap/tests/bin
	chmod -R a+rX /opt/rmap
}

setup() {
	cd "$(mktemp -dp /tmp)" && chown nobody . || return
	[[ $(</proc/sys/vm/unprivileged_userfaultfd) == 0 ]]
}

as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups \
		env -i PATH=/opt/rmap/bin:/opt/rmap/tests/bin:/usr/bin "$@" 3>&-
}

# bats test_tags=long
@test "with no privilege, I/O on a region works where a bare system call fails" {
	as_nobody rmap-run --local 1M --chunk 64K --timeout 1min --provider tcp -- sh -ec '
		RMAP_CHUNK=4K rmap-io unprivileged
		for calls in files streams sockets; do rmap-io $calls; done
		RMAP_LOCAL=64K RMAP_CHUNK=4K rmap-data race 200'
}

# bats test_tags=both-kernels,long
@test "with no privilege, held buffers stay local, and a forked child has its parent's memory" {
	as_nobody rmap-run --local 4M --chunk 64K --timeout 1min --provider tcp -- sh -ec '
		rmap-held registered
		rmap-held by_a_driver
		RMAP_LOCAL=1M rmap-forks apart'
}

# bats test_tags=long
@test "with no UFFDIO_MOVE, pins that no ring lists end the program with 125, where a ring can hide" {
	local hidden=(as_nobody rmap-run --local 1M --chunk 64K --timeout 10s --provider tcp -- rmap-held in_a_hidden_ring)
	if [[ $(uname -r) == 6.1.* ]]; then
		"${hidden[@]}"
	else
		run -125 "${hidden[@]}"
		[[ $output == *'has held nearly all of 1'* ]]
	fi
}

# bats test_tags=long
@test "direct I/O in flight and brief registrations lose nothing, with swap on" {
	modprobe zram
	modprobe scsi_debug dev_size_mb=8 ndelay=1000000
	eventually test -b /dev/sda
	echo 64M >/sys/block/zram0/disksize
	mkswap /dev/zram0 && swapon /dev/zram0
	under() { "$ROOT/build/bin/rmap-run" --timeout 1min --provider tcp "$@" 3>&-; }
	under --local 1M -- rmap-held in_flight 4M /dev/sda
	under --local 64K --chunk 4K -- rmap-held briefly_registered 384K
	under --local 4M -- rmap-held by_a_driver
	under --local 4M -- rmap-held beside_registered
	swapoff /dev/zram0
	modprobe -r zram scsi_debug
}

# bats test_tags=long
@test "with no privilege, MPI_Get and MPI_Put work, and a single copy that is forced stops with the remedy" {
	ip link set lo up
	local ranks=(-n 2 rmap-run --local 1M --min-size 1M --timeout 1min --provider tcp --)
	run -0 as_nobody timeout 90 mpirun.openmpi --oversubscribe --mca btl self,vader "${ranks[@]}" window.openmpi send
	[[ $output == *'wrong: 0.'*'wrong: 0.'* ]]
	run -0 as_nobody timeout 90 mpirun.mpich "${ranks[@]}" window.mpich
	[[ $output == *'wrong: 0.'*'wrong: 0.'* ]]
	run ! as_nobody timeout 90 mpirun.mpich "${ranks[@]}" window.mpich send
	[[ $output == *UCX_RNDV_THRESH=inf* ]]
	run -0 as_nobody UCX_RNDV_THRESH=inf timeout 90 mpirun.mpich "${ranks[@]}" window.mpich send
	[[ $output == *'wrong: 0.'*'wrong: 0.'* ]]
	run -125 as_nobody timeout 90 mpirun.openmpi --oversubscribe --mca btl self,vader \
		--mca btl_vader_single_copy_mechanism cma "${ranks[@]}" window.openmpi
	[[ $output == *'turn off MPI'*'/dev/userfaultfd'* ]]
}

# bats test_tags=long
@test "another process reaches an evicted chunk only with the privilege, which /dev/userfaultfd gives" {
	run -125 as_nobody rmap-run --local 1M --timeout 1min --provider tcp -- rmap-io evicted_peer
	[[ $output == *'turn off MPI'* ]]
	chmod a+rw /dev/userfaultfd
	run as_nobody rmap-run --local 1M --timeout 1min --provider tcp -- rmap-io evicted_peer
	chmod go= /dev/userfaultfd
	((status == 0))
}

# bats test_tags=long
@test "with no privilege, GNU sort runs under rmap-run" {
	seq 100000 | rev >lines
	as_nobody rmap-run --local 3M --min-size 1M --timeout 1min --out a -- sort -S 16M lines >sorted
	sort lines | cmp - sorted
	holds '.swap_in_bytes > 0 and (.peak_local_bytes / 1048576 | . > 2 and . <= 3)' a/run.json
}
