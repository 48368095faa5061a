#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The Python package alone, as pip installs it. Its dependencies are the system's, so no network.
# shellcheck disable=SC2154 # bats sets stderr

load common

PYTHON=/usr/bin/python3

# pip_install FOLDER WHAT
pip_install() {
	$PYTHON -m pip install --quiet --isolated --no-index --no-deps --no-build-isolation --no-cache-dir \
		--no-compile --disable-pip-version-check --target "$BATS_FILE_TMPDIR/$1" "$2"
}

# The repository is made here, so that work not yet committed is tested too.
setup_file() {
	local repository=$BATS_FILE_TMPDIR/repository

	git init --quiet "$repository"
	(cd "$ROOT" && cp -r --parents .gitignore pyproject.toml LICENSES userspace/{analysis,base} "$repository")
	git -C "$repository" add .
	git -C "$repository" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
		commit --quiet --message=test
	pip_install git "git+file://$repository"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

alone() {
	PYTHONPATH=$BATS_FILE_TMPDIR/${FROM:-git} "$BATS_FILE_TMPDIR/${FROM:-git}/bin/tieremu" "$@"
}

@test "from a git URL it has each file of the package, and the command's version" {
	diff -r -x __pycache__ "$ROOT/userspace/analysis/tieremu" "$BATS_FILE_TMPDIR/git/tieremu"
	[[ $(alone --version) == "$(tieremu --version)" ]]
}

@test "from a wheel it reads files as the full command does" {
	local pcm=$ROOT/tests/analysis/fixtures/pcm.csv second

	(cd "$ROOT" && $PYTHON -m hatchling build --target wheel --directory "$BATS_TEST_TMPDIR")
	pip_install wheel ./tieremu-*-py3-none-any.whl
	for second in {1..20}; do echo "$second.0,$((second % 5 ? 0 : 900)),,major-faults,1000,100.00,,"; done >perf.csv
	XDG_CACHE_HOME=$PWD tieremu profile --out a -- true

	FROM=wheel alone link parse "$pcm" --csv >rows
	tieremu link parse "$pcm" --csv | diff rows -
	printf 'JobID|State|MaxRSS\n1|FAILED|\n1.batch|OUT_OF_MEMORY|1G\n' >sacct.txt
	FROM=wheel alone survey --json --out site sacct.txt | holds '.oom_jobs == 1'
	grep -q '<svg' site/survey.html
	FROM=wheel alone classify --json perf.csv >verdict
	tieremu classify --json perf.csv | diff verdict -
	FROM=wheel alone report --json a >figures
	tieremu report --json a | diff figures -
}

@test "what needs the full command is refused, with the remedy" {
	refused 2 "'run' is not in .* install the full command" alone run -- true
	refused 2 "'study' is not in" alone study --out a -- true
	refused 2 "'link record' is not in" alone link record
	refused 2 "'classify -- CMD' is not in" alone classify -- true
	refused 2 'no verb; give report' alone
}

@test "its help names only what it can do" {
	run -0 alone --help
	[[ $output == *'link parse'* && $output != *study* ]]
	run -0 alone classify --help
	[[ $output == *--plot* && $output != *--local* ]]
}
