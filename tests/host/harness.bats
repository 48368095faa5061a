# SPDX-License-Identifier: MIT
# The tests' own tools: that what should fail a suite does, and what the lanes and the linter choose.
# shellcheck disable=SC2016
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# queue LANES: runs the suites that standard input names.
queue() {
	env --default-signal bash -c "set -uo pipefail; . '$ROOT/tests/lanes.bash'; $(cat); run_suites $1" 3>&-
}

@test "a pipeline in a test fails with its first command" {
	printf '%s\n' "load '$ROOT/tests/host/common'" >inner.bats
	printf '@test "%s" { sh -c "echo 1; exit %s" | holds ". == 1"; }\n' passes 0 fails 3 >>inner.bats
	run -1 bats --tap inner.bats
	[[ $output == *$'\nok 1 passes\nnot ok 2 fails\n'* ]]
}

@test "every suite loads what makes it so" {
	run -0 find "$ROOT/tests" -name '*.bats' -exec awk \
		'FNR == 1 { left[FILENAME] } /^load (.*\/)?(common|guest|up|slurm|server)$/ { delete left[FILENAME] }
		END { for (file in left) print file }' {} +
	[[ -z $output ]]
}

@test "a suite that fails, dies, ends early or says nothing counts as failed" {
	run -1 queue 2 <<-'TEXT'
		suite 1 good printf '1..2\nok 1\nok 2\n'
		suite 1 bad printf '1..2\nnot ok 1 this\n# why\nok 2\n'
		suite 1 dies sh -c 'echo 1..1; echo ok 1; exit 125'
		suite 1 early printf '1..2\nok 1\n'
		filler silent true
	TEXT
	[[ ${lines[-1]} == '5 passed, 4 failed' && $output == *$'-bad.tap\n#   not ok 1 this\n#   # why\n'* ]]
	[[ $output != *'#   ok'* ]]
}

@test "each suite has a session of its own, which is what the scheduler is fair to" {
	run -0 queue 2 <<<'for n in 1 2; do suite 1 $n sh -c "ps -o sid= \$\$ >>sessions; echo 1..1; echo ok 1"; done'
	ps -o sid= $$ >>sessions
	sort -u sessions | wc -l | holds '. == 3'
}

@test "two lanes take the longest suites first, never run a third, and print each whole" {
	cat >work <<-'TEXT'
		echo "ok 1 $1"; echo + >>events
		until [ "$(grep -c + events)" -ge 2 ]; do sleep 0.05; done
		sleep 0.3; echo - >>events; echo "ok 2 $1"; echo 1..2
	TEXT
	run -0 queue 2 <<<'for seconds in 2 30 1 4; do suite $seconds $seconds timeout 30 sh work $seconds; done'
	[[ $(sed -n 's/^# started: //p' <<<"$output" | xargs) == '30 4 2 1' && ${lines[-1]} == '8 passed, 0 failed' ]]
	for name in 1 2 4 30; do [[ $output == *"ok 1 $name"$'\n'"ok 2 $name"$'\n'* ]]; done
	awk '{ now += $1 "1"; if (now > most) most = now } END { print most }' events | holds '. == 2'
}

@test "Ctrl-C ends the suites that run, and starts no other" {
	set -m
	queue 2 >said <<<'for n in 1 2 3; do suite 1 $n sh -c "echo \$\$ >>pids; exec sleep 60"; done' &
	set +m
	timeout 30 sh -c 'until [ "$(wc -l <pids)" = 2 ]; do sleep 0.05; done' 2>/dev/null
	kill -INT -- -$!
	wait $! || status=$?
	[[ $status -eq 130 && $(tail -n 1 said) == '# interrupted' && $(wc -l <pids) == 2 ]]
	run -1 ps -p "$(paste -sd, pids)"
}

@test "lint --changed checks new and changed files, and those that include one" {
	mkdir -p scripts packaging tests .ci kmod userspace/part build/deps/venv/bin
	cp "$ROOT"/scripts/{lint,check-layers} scripts
	echo part | tee kmod/layers >userspace/layers
	for tool in clang-{format,tidy} shellcheck ruff mypy; do
		printf '#!/bin/sh\nfor word; do [ ! -f "$word" ] || echo "%s $word"; done >>build/asked\n' "$tool" |
			install /dev/stdin build/deps/venv/bin/"$tool"
	done
	echo build >.gitignore
	echo '#include "part/inner.h"' >userspace/part/outer.h
	echo '#include "part/outer.h"' >userspace/part/user.c
	touch userspace/part/{inner.h,other.c} tests/old.bats
	save() { git add . && git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm test; }
	git init -qb main && save
	git checkout -qb work
	echo >>userspace/part/inner.h && save
	touch tests/new.bats

	scripts/lint --changed
	sort build/asked | diff - <(printf '%s\n' 'clang-format userspace/part/inner.h' \
		'clang-tidy userspace/part/user.c' 'shellcheck tests/new.bats')
	touch kmod/Kbuild
	run -1 scripts/lint --changed module
	[[ $output == *'sparse on Linux 6.1'*'sparse on Linux 6.12'* ]]
}
