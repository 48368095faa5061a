#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# make install, and what it leaves: programs, libraries, man pages and completion.
# shellcheck disable=SC2154 # bats sets stderr

load common

# With no headers, since the module is compiled elsewhere.
make_in() {
	MAKEFLAGS='' make -s -C "$ROOT" KDIR=/nonexistent "$@"
}

setup_file() {
	export TOP="$BATS_FILE_TMPDIR/prefix"
	(umask 077 && make_in install PREFIX="$TOP")
}

setup() {
	PATH=$TOP/bin:$PATH
	export PKG_CONFIG_PATH=$TOP/lib/pkgconfig
	cd "$BATS_TEST_TMPDIR" || return
}

# offers WORD...: what completion offers for the last word.
offers() {
	local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY
	# shellcheck source=packaging/completion.bash
	. "$TOP/share/bash-completion/completions/$1"
	_tieremu "$1" "${*: -1}" "${*: -2:1}" || true
	echo "${COMPREPLY[*]}"
}

@test "the installed command finds its tiers, studies and Python package" {
	[[ $(command -v tieremu) == "$TOP/bin/tieremu" ]]
	refused 125 'cxl-direct' tieremu run --tier none -- true
	tieremu study --help | grep fig05-roofline
	tieremu fam --json -- true | holds '.node.accesses > 0'
	tieremu link parse --json "$ROOT/tests/analysis/fixtures/pcm.csv" | holds '.total_in_bytes > 0'
}

@test "the schema of results is where the manual says" {
	grep -F /usr/local/share/tieremu/schema.json "$TOP/share/doc/tieremu/docs/results.md"
	cmp "$ROOT/userspace/result/schema.json" "$TOP/share/tieremu/schema.json"
}

@test "all can read what is installed, only its owner can write it, and no link leaves it" {
	run -0 find "$TOP" ! -name __pycache__ ! -name '*.pyc' \
		\( -lname '*/*' -o ! -type l \( ! -perm -444 -o -perm /022 \) \)
	[[ -z $output ]]
}

@test "a program built with pkg-config's flags shows its phase and its array in a profile" {
	[[ "tieremu $(pkg-config --modversion tieremu)" == "$(tieremu --version)" ]]
	cat >app.c <<-'TEXT'
		#include <stdlib.h>
		#include <string.h>
		#include <tieremu.h>
		int main(void)
		{
			tieremu_start("filling");
			memset(malloc(8 << 20), 1, 8 << 20);
			tieremu_stop();
		}
	TEXT
	pkg-config --cflags --libs tieremu | xargs cc -g -fno-builtin -o app app.c
	LD_LIBRARY_PATH=$TOP/lib XDG_CACHE_HOME=$PWD tieremu profile --out a -- ./app
	grep -r filling a
	grep -r 'app\.c:7' a
}

@test "the manual's rMap program builds with pkg-config's flags, and runs under the installed rmap-run" {
	# shellcheck disable=SC2016
	sed -n '/^```c$/,/^```$/{/^```/!p}' "$ROOT/docs/rmap.md" >app.c
	pkg-config --cflags --libs rmap | xargs cc -Wall -Werror -o app app.c
	LD_LIBRARY_PATH=$TOP/lib rmap-run --local 16M --out a -- ./app
	holds '.peak_remote_bytes > 0' a/run.json
}

@test "DKMS gets the whole of kmod/, under the command's version" {
	local version
	version=$(tieremu --version | cut -d' ' -f2)
	diff -r -x dkms.conf "$ROOT/kmod" "$TOP/src/tieremu-$version"
	grep -xF "PACKAGE_VERSION=\"$version\"" "$TOP/src/tieremu-$version/dkms.conf"
}

@test "each program and verb has a man page that renders cleanly, with each word of its help" {
	local name page commands=("lbench calibrate" "tieremu link "{record,parse,set})

	for name in "$TOP"/bin/*; do commands+=("${name##*/}"); done
	for name in $(offers tieremu ''); do commands+=("tieremu $name"); done
	((${#commands[@]} >= 29))
	for name in "${commands[@]}"; do
		page=$(groff -man -ww -Tascii -P-cbou -rLL=1000n "$TOP/share/man/man1/${name// /-}.1" 2>errors)
		diff /dev/null errors
		COLUMNS=1000 $name --help | grep -vE '^[a-z ]+:$' | sed 's/^usage://' | tr -s ' ' '\n' | grep . >words
		run -1 grep -vxFf <(tr -s ' ' '\n' <<<"$page") words
	done
}

@test "completion offers verbs, flags and choices" {
	[[ $(offers tieremu st) == 'study status' ]]
	[[ $(offers tieremu link '') == 'record parse set' ]]
	[[ $(offers tieremu link record --d) == --duration ]]
	[[ $(offers tieremu report --f) == --figures ]]
	[[ $(offers tieremu up --remote-cpus k) == 'keep-one keep' ]]
	[[ $(offers tieremu run --page-cache = '') == 'mapped ignore count' ]]
	[[ $(offers tieremu run --json --tier cxl) == 'cxl-direct cxl-switched' ]]
	[[ $(offers lbench c) == calibrate && $(offers tieremu-chase --st) == --steps ]]
}

@test "completion leaves folders and the user's own command to bash" {
	[[ -z $(offers tieremu run --out '') && -z $(offers tieremu run -- ./app --l) ]]
}

@test "DESTDIR holds all of an install, and uninstall takes back that and no more" {
	local settings=(DESTDIR="$PWD/a stage" PREFIX=/opt/t LIBDIR=/opt/t/lib64)

	install -D /dev/null "a stage"/opt/t/bin/other
	make_in install "${settings[@]}"
	grep -x libdir=/opt/t/lib64 "a stage"/opt/t/lib64/pkgconfig/tieremu.pc
	"a stage"/opt/t/bin/tieremu report --help
	make_in uninstall "${settings[@]}"
	[[ $(find "a stage" ! -type d -o -name '*tieremu*') == "a stage/opt/t/bin/other" ]]
}

@test "a PREFIX that is empty or relative is refused" {
	refused 2 'must start with /' make_in uninstall DESTDIR="$PWD" PREFIX=
	refused 2 'must start with /' make_in install DESTDIR="$PWD/" PREFIX=here
	[[ ! -e here ]]
}
