# SPDX-License-Identifier: MIT
# Whose rights a result is written with, and who can read it. Only root can act as another user; for
# anyone else, SUDO_UID must change nothing.
load ./common

setup_file() {
	# Other users cannot enter bats' own folders.
	TOP=$(mktemp -d)
	export TOP
	chmod 755 "$TOP"
	MAKEFLAGS='' make -s -C "$ROOT" KDIR=/nonexistent install PREFIX="$TOP/prefix"
}

teardown_file() {
	rm -rf "$TOP"
}

setup() {
	CALLER=$EUID
	((EUID)) || CALLER=$(id -u nobody)
	export TIEREMU_SYSROOT=$TOP/none
	install -d -m 777 "$TOP/$BATS_TEST_NUMBER"
	cd "$TOP/$BATS_TEST_NUMBER" || return
}

under_sudo() {
	SUDO_UID=$(id -u nobody) "$TOP/prefix/bin/tieremu" "$@"
}

@test "a profile with no module runs as the caller, who alone can read it, whatever the umask" {
	umask 0
	[[ $(under_sudo profile --modes footprint --out all/a -- id -u) == "$CALLER" ]]
	[[ -s all/a/run.json && $(stat -c %u:%a all all/a | uniq) == "$CALLER:700" ]]
}

@test "each verb of the Python package starts as the caller" {
	printf '#!/bin/sh\nid -u; id -ru\n' | install /dev/stdin python
	for words in 'report a' 'link parse a' 'classify a' 'classify -- true' 'study -- true' 'survey a'; do
		# shellcheck disable=SC2086
		[[ $(TIEREMU_PYTHON=$PWD/python under_sudo $words | uniq) == "$CALLER" ]]
	done
}

@test "fam traces a program as the caller, who owns the result" {
	under_sudo fam --out all/a -- id -u >printed
	[[ $(head -n 1 printed) == "$CALLER" && $(stat -c %u all/a/fam.json) == "$CALLER" ]]
}

@test "--out through a symbolic link writes nowhere that the caller could not" {
	under_sudo profile --modes footprint --out own -- true
	mkdir -m 555 closed
	ln -s closed link
	run ! under_sudo profile --modes footprint --out link/a -- true
	[[ $output == *link/a*'Permission denied'* ]]
	for flag in --out --figures; do
		refused 1 'read-only to you' under_sudo report $flag link own
	done
	[[ -z $(ls -A closed) ]]
}
