#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# tieremu fam. The counts of the small traces are worked out in the comments.
# shellcheck disable=SC2016,SC2154

load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# All in the pool, in order, and with no walk cache in the STU: each of its walks reads 4 entries.
# A read of the pool takes 560 ns, the STU 2 ns, and DeACT's look in DRAM 50 ns.
plain() {
	tieremu fam --json --set local.share=0% --set stu.walk_entries=0 --set pool.size=1T \
		--set pool.node_run=1G --set pool.pool_run=1G "$@" - >result.json
}

# of KEY...: those figures, for each design.
of() {
	local keys=$*
	jq -c "[.designs[] | ${keys// /, }]" result.json
}

@test "one load walks both tables" {
	plain <<<' L 10000,8'
	# 4 entries of the node's table and the data are 5 pages, and each is new to the STU.
	[[ $(of .requests.data .requests.node_walk) == '[1,4,1,4,1,4,1,4]' ]]
	[[ $(of .requests.system_walk .requests.metadata) == '[0,0,20,0,20,5,20,5]' ]]
	# 5 x 560; 25 x 560 + 5 x 2; 30 x 560 + 5 x 52.
	[[ $(of .mean_latency_ns) == '[2800,14010,17060,17060]' ]]
	holds '.designs["i-fam"].translation_share == 24 / 25 and .basis == "modelled"' result.json
}

@test "four neighbouring pages share an entry under DeACT-W alone" {
	printf ' L %s,8\n' 10000 11000 12000 13000 10040 10048 | plain
	# The later walks read only the last entry, whose line is cached. The sixth load hits.
	holds '.node | [.walk_reads, .l1_tlb.hits, .l2_tlb.misses, .l1.hits, .l3.misses] == [7, 2, 4, 4, 9]' result.json
	[[ $(of .requests.data .translation.hits .translation.misses) == '[5,0,0,5,1,8,5,1,8,5,1,8]' ]]
	[[ $(of .requests.system_walk .requests.metadata) == '[0,0,32,0,32,5,32,8]' ]]
	# 9 x 560 / 5; (41 x 560 + 9 x 2) / 5; (46 x 560 + 9 x 52) / 5; (49 x 560 + 9 x 52) / 5.
	[[ $(of .mean_latency_ns) == '[1008,4595.6,5245.6,5581.6]' ]]
}

@test "a shared page costs a read of its bitmap, once" {
	printf ' L %s,8\n' 10000 10040 11000 | plain --set pool.shared=100%
	[[ $(of .requests.bitmap) == '[0,6,5,6]' ]]
}

@test "a dirty line is written back, a clean one is not, and the last cache includes the others" {
	# The last cache has 2 lines. The fourth access has pushed the first two out of every cache.
	printf '%s\n' ' S 10000,8' ' L 10040,8' ' L 10080,8' ' L 100c0,8' ' L 10000,8' |
		plain --set cache.l3_size=128B --set cache.l3_ways=2
	[[ $(of .requests.data .requests.write_back) == '[5,1,5,1,5,1,5,1]' ]]
	[[ $(of .mean_write_back_ns) == '[650,652,702,702]' ]]
}

@test "an access that spans two lines reads both, and local memory costs the pool nothing" {
	plain <<<' M 1003c,8'
	holds '.node.accesses == 2 and .designs["e-fam"].requests.data == 2' result.json
	plain --set local.share=100% <<<' L 10000,8'
	holds '.node.local_transfers == 5 and .designs["i-fam"].mean_latency_ns == null' result.json
	# Four pages of the table fill it.
	plain --set local.share=100% --set local.size=16K <<<' L 10000,8'
	[[ $(of .mean_latency_ns) == '[560,2802,3412,3412]' ]]
}

@test "on a graph the paper's trends hold, and on a stream there is no gain" {
	tieremu fam --json --pattern graph --accesses 3000000 --sweep stu.entries=256,512,1024,2048,4096 \
		--sweep fabric.latency=100ns,500ns,6us >result.json
	holds '.designs | map_values(.mean_latency_ns)
		| .["e-fam"] < .["deact-n"] and .["deact-n"] < .["deact-w"] and .["deact-w"] < .["i-fam"]' result.json
	holds '[.sweeps[].designs["deact-n"].gain_over_i_fam]
		| .[:5] == (.[:5] | unique | reverse) and .[5:] == (.[5:] | unique)' result.json
	holds '.sweeps[2].designs == .designs' result.json
	tieremu fam --json --pattern stream --accesses 1000000 >result.json
	holds '[.designs["deact-w", "deact-n"].gain_over_i_fam] | max <= 1' result.json
}

@test "every value can be swept, and changes a figure" {
	local sweeps=(cpu.{cores=2,frequency=1MHz,issue_width=1,outstanding=1} tlb.l{1,2}_{entries=64,ways=2}
		{tlb,stu}.walk_entries=0 cache.{line=128B,l{1,2,3}_{size=64K,ways=2}}
		local.{size=64K,share=50%,latency=1ns,translation_cache=4K} fabric.latency=1us
		stu.{entries=64,ways=2,metadata_bits=32,latency=9ns}
		pool.{size=2G,{read,write}_latency=9ns,{banks,outstanding}=1,shared=50%,{node,pool}_run=1G})
	tieremu fam --json --pattern graph --accesses 100000 "${sweeps[@]/#/--sweep=}" >result.json
	holds '([.sweeps[].setting] | sort) == (.settings | keys)' result.json
	# One thread uses one core, and waits for memory longer than it computes.
	holds '. as $base | [.sweeps[] | select([.designs, .node] == [$base.designs, $base.node]).setting]
		== ["cpu.cores", "cpu.issue_width"]' result.json
}

@test "the tracer gives what lackey does" {
	valgrind --tool=lackey --trace-mem=yes --log-file=trace /bin/true
	tieremu fam --json trace >lackey.json
	tieremu fam --json -- /bin/true >own.json
	# Their stacks and environments differ a little.
	jq -se 'map(.node | [.accesses, .instructions, .l3.misses]) | transpose
		| all(.[0] > 500 and (.[0] / .[1] - 1 | fabs) < 0.02)' lackey.json own.json
}

@test "a program's threads run on their own cores, through an exec, and its status is passed on" {
	tieremu fam --json -- env tieremu-bfs --scale 12 --searches 1 --threads 2 >result.json
	holds '.node.cores_used >= 2 and .node.accesses > 1e6 and .exit_status == 0' result.json
	run -3 --separate-stderr tieremu fam -- sh -c 'echo own; /bin/true; exit 3'
	[[ $output == own*Modelled*deact-n* && $stderr == *'status 3'*'other processes'* ]]
	run -1 tieremu fam --out a -- ./missing
	[[ $output == *missing*'did not start'* && ! -e a ]]
}

@test "its tier files load, and report draws its folder" {
	tieremu fam --pattern graph --accesses 200000 --sweep stu.entries=256,4096 --out a
	grep -x "latency = $(jq '.designs["deact-n"].mean_latency_ns | round' a/fam.json)ns" a/deact-n.ini
	# The dry run's status says whether this machine has tiers.
	run --separate-stderr tieremu run --dry-run --json --tier a/deact-n.ini -- true
	holds ".given.tier_latency_ns == $(jq '.designs["deact-n"].mean_latency_ns | round' a/fam.json)" <<<"$output"
	run -0 tieremu report --figures figures a
	[[ $output == Modelled*DeACT-N*stu.entries* && -s figures/fam-sweep.pdf ]]
	(($(grep -c '<h3>.*modelled</h3>' a/report.html) == 4))
	tieremu report --json a | jq -e '.folders[0].designs["i-fam"].mean_latency_ns > 560'
	(($(tieremu report --csv a | grep -c ',design=.*modelled') == 4))
	refused 1 'already holds' tieremu fam --pattern graph --out a
}

@test "its memory does not grow with the trace" {
	peak() {
		python3 -c 'if 1:
			import os, subprocess, sys
			print(os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)[2].ru_maxrss)' \
			tieremu fam -
	}
	trace() { awk -v n="$1" 'BEGIN { while (n--) printf " S %x000,8\n", rand() * 2^30 }'; }
	(($(trace 1000000 | peak) < $(trace 100000 | peak) + 1024))
}

@test "a trace as people save it gives the same, and a malformed one is refused with its line" {
	printf '==1== Lackey\nI  0401ab70,3\n L 10000,8\n S 2ab00,4\n' >clean
	printf '\xef\xbb\xbf# title\r\ni 0x401AB70;3\r\n\r\n,,\r\n"R 0x10000",8\r\nw\t2AB00\t4' >saved
	diff <(tieremu fam --json clean | jq 'del(.arguments)') <(tieremu fam --json saved | jq 'del(.arguments)')
	for line in 'X 10,8' ' L' ' L zz,8' ' L 10,' ' L 10,0' ' L 10,99999' ' L 10,8 x' 'A title' \
		' L 12345678901234567,8' ' L 1000000000000,8'; do
		cat clean - <<<"$line" >bad
		refused 1 'bad: line 5: ' tieremu fam --out a bad
	done
	head -c -4 clean >bad
	refused 1 'line 4: it is cut off' tieremu fam bad
	refused 1 'line 1: a NUL' tieremu fam /dev/zero
	refused 1 'no access' tieremu fam /dev/null
	[[ ! -e a ]]
}

# figures ARG...: what a trace comes to.
figures() { tieremu fam --json "$@" | jq 'del(.arguments)'; }

# lines FORMAT: a read of each line of 16 KiB.
# shellcheck disable=SC2059
lines() { printf "$1\n" $(seq $((0x7f1200000000)) 64 $((0x7f1200003fc0))); }

@test "both of Pin's pinatrace forms, and gzip, give what lackey's lines do" {
	lines ' L %x,1' >lackey
	figures lackey >expected
	holds '.node.accesses == 256 and .node.l3.misses > 256 and .node.l3.misses < 272' expected
	{ lines '0x40113c: R 0x%x' && echo '#eof'; } >manual
	lines '0x40113c: R     0x%x  1               0x2a' >simple
	{ printf '\xef\xbb\xbf' && lines '"00007FF6A1B2C3D4:";"R";"%016X"\r'; } >saved
	{ head -9 manual | gzip && tail -n+10 manual | gzip; } >packed
	for file in manual simple saved packed; do figures $file | diff expected -; done
	gzip <lackey | figures - | diff expected -
	figures - <<<'0x40113c: R (nil)' | holds '.node.accesses == 1'
	head -c -9 packed >short
	refused 1 'gzip is damaged or cut short' tieremu fam short
	refused 1 'line 1: .*is no access' tieremu fam - <<<'0x40113c:'
}

@test "addresses that may be decimal are refused until a flag says which they are" {
	lines 'R %d' >long
	seq -f 'R %.0f' 4096 64 8192 >low
	head -3 low >few
	for file in long low few; do refused 1 'may be decimal; give --addresses' tieremu fam $file; done
	diff <(figures --addresses decimal long) <(lines 'R 0x%x' | figures -)
	diff <(figures --addresses hex low) <(sed 's/ / 0x/' low | figures -)
	refused 1 'line 1: .* 20 decimal digits' tieremu fam --addresses decimal - <<<'R 7f00'
	refused 2 'for a trace in a file' tieremu fam --addresses hex --pattern graph
}

@test "bad settings are named" {
	printf '[STU]\r\nentries = 256\r\n' >own.ini
	tieremu fam --json --config own.ini --pattern random --accesses 9 | jq -e '.settings["stu.entries"] == 256'
	echo 'ways = many' >>own.ini
	refused 1 'own.ini:3: stu.ways' tieremu fam --config own.ini --pattern graph
	refused 2 'no setting.*stu.entries' tieremu fam --set stu.size=1 --pattern graph
	refused 2 'multiple of stu.ways' tieremu fam --sweep stu.entries=256,100 --pattern graph
	refused 2 'write 0.5us for one, or 0us,5us for two' tieremu fam --sweep fabric.latency=0,5us --pattern graph
	refused 2 'power of two' tieremu fam --set pool.size=3G --pattern graph
	refused 2 'over 64 values' tieremu fam --sweep "pool.banks=$(seq -s, 65)" --pattern graph
	refused 2 'two sources' tieremu fam --pattern graph trace
	refused 2 'no trace' tieremu fam
}
