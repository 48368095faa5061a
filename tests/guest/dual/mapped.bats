# SPDX-License-Identifier: MIT
# Mapped files, hugetlbfs and the page cache, as move_pages(2) reports them.
# shellcheck disable=SC2016 # the inner shell expands these
load up

NODES=/sys/devices/system/node
POOL=hugepages/hugepages-2048kB/nr_hugepages

# A hole reads as zeros, and takes page cache like any other file.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	modprobe -a loop ext4
	# With no systemd, nothing loads it on demand.
	has_systemd || modprobe crc32c_generic
	mkdir disk
	truncate -s 16M image
	mkfs.ext4 -qF -b 4096 image
	mount -o loop image disk
	truncate -s 48M disk/data
}

teardown() {
	umount --lazy disk
	echo 0 >/proc/sys/vm/nr_hugepages
	kernel_log_is_clean
}

read_data() {
	pages --size 48M --file disk/data
}

cached_mib() {
	echo $(($(fincore -nbo RES "$1") / MIB))
}

asked_is_between() {
	ask | local_between "$@"
}

# settles LOW HIGH: the held program's local MiB. It then runs on for long enough to outweigh the move.
settles() {
	local stray_ns
	eventually asked_is_between "$@"
	stray_ns=$(sed -n 's/^stray_ns //p' "$CONFIG"/jobs/*/stats)
	sleep $((stray_ns / 100000000 + 1))
}

# bats test_tags=both-kernels,long
@test "a mapped file is capped and counted, cold or warm, and is local and cached afterwards" {
	for heat in cold warm; do
		hold tieremu run --local 16M --out $heat --link none -- pages --size 48M --file disk/data --stay
		settles 14 16
		let_go
		holds "(.peak_file_local_bytes / $MIB | . > 14 and . <= 16) and (.peak_file_remote_bytes / $MIB | . >= 32 and . < 34) and
			.peak_bytes < 2 * $MIB and (.peak_with_files_bytes / $MIB | . >= 48 and . < 50) and .cap_held" $heat/run.json
		between 48 48 "$(cached_mib disk/data)"
		read_data | local_between 48 48
	done
	tieremu run --local 50% --footprint warm --json -- true 2>&1 | holds ".settings.local_bytes / $MIB | . >= 24 and . < 25"
}

@test "a paged job's warm file is held to its cap" {
	dd if=/dev/urandom of=disk/data bs=1M count=4 conv=notrunc status=none
	read_data | local_between 48 48
	hold tieremu run --mode paged --local 16M -- pages --size 48M --file disk/data --stay
	eventually asked_is_between 0 16
	ask again | local_between 4 16
	let_go
}

# bats test_tags=long
@test "a locked file counts once, cold or warm, and a run whose pages cannot be moved is marked" {
	for heat in cold warm; do
		sleep $((4 * SLOWNESS)) | tieremu run --local 64M --out $heat --link none -- pages --size 48M --file disk/data --way mlock --stay >report
		local_between 48 48 <report
		holds "(.peak_with_files_bytes / $MIB | . >= 48 and . < 51) and .peak_file_remote_bytes == 0 and .cap_held" $heat/run.json
	done
	echo 24 >$NODES/node0/$POOL
	sleep $((4 * SLOWNESS)) | tieremu run --mode paged --local 16M --out huge --link none -- pages --size 48M --way hugetlb --stay
	holds '.cap_held == false' huge/run.json
}

# bats test_tags=long
@test "a file that the job's processes share is counted once, and one that an outsider maps is left alone" {
	hold tieremu run --name app --local 16M -- bash -c \
		'coproc pages --size 48M --file disk/data --stay; read -ru "$COPROC"; pages --size 48M --file disk/data --stay; kill $!'
	settles 12 16
	between 48 48 $((($(counter app file_local_bytes) + $(counter app file_remote_bytes)) / MIB))
	let_go

	hold pages --size 48M --file disk/data --stay
	sleep 2 | tieremu run --local 16M --json -- pages --size 48M --file disk/data --stay 2>result >/dev/null
	holds ".peak_file_local_bytes + .peak_file_remote_bytes < $MIB" result
	ask | local_between 48 48
	let_go
}

# bats test_tags=long
@test "a file becomes the job's once the outsider has let go of it" {
	sleep 6 | pages --size 48M --file disk/data --stay >outsider 3>&- &
	eventually test -s outsider
	hold tieremu run --local 16M -- pages --size 48M --file disk/data --stay
	local_between 48 48 "$REPORT"
	eventually asked_is_between 14 16
	let_go
}

# bats test_tags=long
@test "--page-cache ignore counts a mapped file, and leaves it out of the cap until that is changed" {
	is_counted() { (($(counter app file_local_bytes) >= 48 * MIB)); }
	hold tieremu run --name app --local 16M --page-cache ignore -- pages --size 48M --file disk/data --stay
	eventually is_counted
	ask | local_between 48 48
	tieremu set app --page-cache mapped
	eventually asked_is_between 14 16
	let_go
}

# bats test_tags=both-kernels
@test "no run leaves the cache that it read or wrote in the remote tier" {
	tieremu run --local 0 -- sh -c 'cat disk/data >/dev/null; head -c 8M /dev/zero >disk/new'
	between 48 48 "$(cached_mib disk/data)"
	read_data | local_between 48 48
	pages --size 8M --file disk/new | local_between 8 8

	rm disk/new
	dd if=disk/data iflag=nocache count=0
	tieremu run --local 0 --page-cache count -- sh -c 'head -c 8M /dev/zero >disk/new; cat disk/data >/dev/null'
	# Eviction misses the last few pages, which are on no list yet.
	read_data | local_between 47 48
	pages --size 8M --file disk/new | local_between 7 8
}

# bats test_tags=both-kernels
@test "hugetlbfs is capped and counted, and the pools end as they began" {
	echo 24 >$NODES/node0/$POOL
	hold tieremu run --local 16M --out a --link none -- pages --size 48M --way hugetlb --stay
	settles 14 16
	let_go
	holds "(.peak_local_bytes / $MIB | . >= 14 and . <= 16) and (.peak_bytes / $MIB | . >= 48 and . < 50) and .cap_held" a/run.json
	[[ $(<$NODES/node0/$POOL) == 24 && $(<$NODES/node1/$POOL) == 0 ]]
}

# bats test_tags=long
@test "a file comes home when an attached job is detached, and when a run is killed" {
	is_home() { read_data | local_between 48 48; }
	no_mover() { ! grep -qsx tieremu-mover /proc/[0-9]*/comm; }
	hold pages --size 48M --file disk/data --stay
	tieremu attach --name app --pid "$HELD" --local 16M
	eventually asked_is_between 14 16
	tieremu detach app
	eventually asked_is_between 48 48
	let_go

	hold tieremu run --local 16M -- pages --size 48M --file disk/data --stay
	eventually asked_is_between 14 16
	kill -KILL "$HELD"
	let_go || true
	eventually no_mover
	is_home
}
