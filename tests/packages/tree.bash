# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# A fresh Debian in the folder $tree, 12 unless $suite names another, with one user who has sudo rights.
# shellcheck disable=SC2154 # the caller sets tree

# In namespaces of its own, so that no mount or process outlives it. Not a chroot, in which Chromium
# could not make its sandbox.
inside() {
	# shellcheck disable=SC2016
	unshare --mount --pid --fork --kill-child sh -ec '
		mount --bind "$0" "$0" && cd "$0"
		mount --rbind /dev dev && mount --rbind /sys sys && mount -t proc proc proc
		pivot_root . mnt && umount --lazy /mnt && exec "$@"' "$tree" \
		env -i LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

apt_install() {
	inside apt-get install -y -qq --no-install-recommends -o Dpkg::Use-Pty=0 "$@"
}

# make_tree PACKAGE...
make_tree() {
	rm -rf "$tree"
	mkdir -p "$tree"
	unshare --mount debootstrap --variant=minbase "${suite:=bookworm}" "$tree"
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$tree/usr/sbin/policy-rc.d"
	echo force-unsafe-io >"$tree/etc/dpkg/dpkg.cfg.d/unsafe-io"
	# What Debian's installer adds.
	echo "deb http://deb.debian.org/debian-security $suite-security main" >>"$tree/etc/apt/sources.list"
	echo '127.0.0.1 localhost' >"$tree/etc/hosts"
	inside apt-get update -qq
	apt_install sudo "$@"
	inside useradd --create-home --groups sudo user
	echo '%sudo ALL=(root) NOPASSWD: ALL' >"$tree/etc/sudoers.d/test"
}
