# SPDX-License-Identifier: MIT
# A profile's first advice, followed, for programs in three languages.
# bats file_tags=long,unchecked
load up

OBJECTS=$ROOT/tests/objects

# follow CAP CMD...: profiles it into plain/, and with the first advice, if there is one, into moved/.
follow() {
	tieremu profile --modes sites --link none --local "$1" --out plain -- "${@:2}" >plain.txt
	advice=$(gojq -r '.advice[0].place // empty' plain/run.json)
	[[ $advice ]] || return 0
	tieremu profile --modes sites --link none --local "$1" --out moved --place "$advice" -- "${@:2}" >moved.txt
	cmp plain.txt moved.txt
	gojq -r '"# \(.settings.place): \(.heat.remote_accesses) remote accesses of \(.heat.accesses)"' {plain,moved}/run.json >&3
}

# remote_accesses_fall PERCENT: to under so much of what they were.
remote_accesses_fall() {
	gojq -s 'map(.heat.remote_accesses)' {plain,moved}/run.json | holds ".[1] < $1 / 100 * .[0]"
}

@test "NumPy's hot array is named by its line, and moves by it" {
	follow 56M /usr/bin/python3 "$OBJECTS/arrays.py" 400
	[[ $advice == @(local:arrays.py:9|remote:arrays.py:8) ]]
	remote_accesses_fall 50
	holds '.place_frozen_s == 0 and .place_lookup_s == 0' moved/run.json
}

@test "a vector is named by its owner, and moves by that" {
	follow 40M containers 30000000
	[[ $advice == @(local:containers.cpp:22|remote:containers.cpp:13) ]]
	remote_accesses_fall 50
}

@test "a JVM gets no advice, or one that helps" {
	follow 64M java -Xmx256m -cp "$ROOT/build/tests/java" Tables 100000000
	holds '(.objects | length > 2) and .heat.remote_accesses > 0.1 * .heat.accesses' plain/run.json
	if [[ $advice ]]; then remote_accesses_fall 100; else gojq -er .advice_note plain/run.json >&3; fi
}

@test "a program with one buffer is told that nothing would help" {
	seq 600000 | shuf --random-source=/usr/bin/python3 >lines
	follow 16M sort --buffer-size=64M --parallel=1 lines
	holds '.advice == [] and (.advice_note | test("^sort\\+0x.* too large for the cap"))' plain/run.json
}
