# SPDX-License-Identifier: MIT
# The second node's whole life: it joins the cluster, and does as root what the first asks.
load ../guest/slurm

setup() {
	:
}

@test "the second node serves" {
	while sleep 0.2; do
		[[ -e /shared/question ]] || continue
		mv /shared/question /run/question
		# shellcheck source=/dev/null
		(source /run/question) &>/shared/answer && echo 0 >/shared/status-two || echo 1 >/shared/status-two
	done
}
