# SPDX-License-Identifier: MIT
# What must not harm the machine: junk from root, and anything from a user with no root.
# shellcheck disable=SC2016
load up

nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

settings() {
	find "$CONFIG" -type f ! -name stats ! -name threads ! -name reset_peaks -exec grep -H '' {} +
}

# bats test_tags=long
@test "junk and very long values are refused by every file, and change nothing" {
	hold tieremu run --name live --local 8M --latency +1us -- pages --size 16M --stay
	mkdir "$CONFIG/jobs/idle"
	before=$(settings)
	python3 - "$CONFIG" <<-'TEXT'
		import pathlib, random, sys
		junk = [b"-1", b"1e3", b"1 2 x", b"%n%s", b"max1", b"\xff\xfe", b"5:", b"9" * 20, b"9" * 4095,
		        b"1:1 " * 1000, b"/" + b"x/" * 2040, b"x" * (1 << 20), b"x" + random.Random(1).randbytes(999)]
		files = [file for file in pathlib.Path(sys.argv[1]).rglob("*") if file.is_file()]
		assert len(files) > 30, files
		for file in files:
		    for value in junk:
		        try:
		            with open(file, "wb", buffering=0) as stream:
		                stream.write(value)
		        except OSError:
		            continue
		        sys.exit(f"{file} took {value[:20]}")
	TEXT
	diff <(echo "$before") <(settings)
	rmdir "$CONFIG/jobs/idle"
	ask | local_between 7 9
	let_go
}

@test "a user with no root changes no setting, cannot leave the job, and sees no kernel address" {
	tieremu run --name held --local 8M --latency +1us -- setpriv --reuid 65534 --regid 65534 --clear-groups bash -c '
		find "$0" /sys/module/tieremu /run/tieremu /dev/tieremu* "$1"/tieremu "$1"/cgroup.procs ! -type l -writable
		mkdir "$0"/jobs/own && echo made a job
		rmdir "$0"/jobs/held && echo ended the job
		echo 0 >"$1"/cgroup.procs && echo left the job
		taskset -pc 2 $$ >/dev/null && echo left its CPUs
		cat /dev/tieremu-heat && echo read the heat
		grep -rsE "ffff[0-9a-f]{12}|\<1844674[0-9]{13}" "$0" /sys/module/tieremu /run/tieremu
		grep -F :/tieremu/held /proc/self/cgroup' "$CONFIG" "$CGROUPS" >found
	diff found - <<<0::/tieremu/held
}

@test "down names the process that holds the module" {
	setpriv --reuid 65534 sleep 100 <"$CONFIG/stats" 3>&- &
	refused 1 "process $! \(sleep\) has a file of it open" tieremu down
	kill $!
	tieremu down
	tieremu up --native-latency 200ns
}

@test "under sudo, --out through a symbolic link writes nowhere that the caller could not" {
	install -d -m 777 /tmp/links /tmp/links/{files,draft}
	install -d -m 755 /tmp/roots
	echo kept >/tmp/roots/file
	cp "$ROOT/build/bin/tieremu" /tmp/links
	cd /tmp/links
	grant_sudo nobody /tmp/links/tieremu
	nobody ln -s /tmp/roots folder
	nobody ln -s /tmp/roots/file files/timeline.csv
	nobody ln -s /tmp/roots/file draft/run.json.new
	for out in folder folder/new files draft; do
		run ! nobody sudo ./tieremu run --link none --out $out -- true
		[[ $output == *tieremu:*$out* ]]
	done
	[[ $(ls /tmp/roots) == file && $(</tmp/roots/file) == kept ]]
}
