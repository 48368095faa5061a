# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Unpacks Debian packages under build/deps, with no root and nothing installed.
deps=$PWD/build/deps
apt_options=()

die() {
	echo "scripts/${0##*/}: $*" >&2
	exit 1
}

# Package lists of our own, so that they are fresh and need no root.
own_apt() {
	"$1" -o Dir::State::Lists="$deps/apt/lists" -o Dir::Cache="$deps/apt" \
		-o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "${apt_options[@]}" "${@:2}"
}

own_apt_update() {
	mkdir -p "$deps/apt/lists/partial"
	own_apt apt-get update -qq >&2 || true
}

# own_apt_use SUITE: in place of the machine's own, from the same mirror. Needs the lists of those.
own_apt_use() {
	local mirror

	# shellcheck disable=SC2016 # apt's own variable
	mirror=$(own_apt apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | tail -n 1)
	echo "deb $mirror $1 main" >"$deps/apt/other.list"
	apt_options=(-o Dir::Etc::SourceList="$deps/apt/other.list" -o Dir::Etc::SourceParts=/dev/null)
	own_apt_update
}

# unpack_packages FOLDER PACKAGE...
unpack_packages() {
	local package

	rm -rf "$1" "$deps/apt/debs"
	mkdir -p "$1" "$deps/apt/debs"
	(cd "$deps/apt/debs" && own_apt apt-get download -qq "${@:2}") ||
		die "the download of $2 failed; check the network, and try again"
	for package in "$deps"/apt/debs/*.deb; do
		dpkg -x "$package" "$1" || die "cannot unpack $package; is the disk full?"
	done
	rm -rf "$deps/apt"
}
