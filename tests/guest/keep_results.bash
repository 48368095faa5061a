# SPDX-License-Identifier: MIT
# A suite file for bats: after the last test, packs the results that the tests left, beside this file.

setup_suite() {
	:
}

# Slurm's jobs run as other users, who cannot enter the folder of bats.
teardown_suite() {
	local folders=("$BATS_RUN_TMPDIR")

	[[ ! ${TIEREMU_GUEST:-} || ! -d /tmp/jobs ]] || folders+=(/tmp/jobs)
	find "${folders[@]}" -xdev -type f -name '*.json' -print0 |
		tar -cPf "${BASH_SOURCE[0]%/*}/results.tar" --hard-dereference --null -T -
}
