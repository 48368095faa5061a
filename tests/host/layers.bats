#!/usr/bin/env bats
# SPDX-License-Identifier: MIT

load common

@test "a folder may include only from earlier layers, and must be in one" {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir low left right stray
	printf '# A comment.\nlow\nleft right\n' >layers
	printf '#include "%s/a.h"\n' low left >left/a.c
	"$ROOT/scripts/check-layers" .

	echo '#include "left/a.h"' | tee low/a.c right/a.c stray/a.c
	run -123 "$ROOT/scripts/check-layers" .
	[[ ${#lines[@]} -eq 3 && $output == *'low may not use left'*'right may not use left'*'stray is in no layer'* ]]
}
