// SPDX-License-Identifier: MIT
// A cold vector that comes first, and a hot one that is read at random: containers READS
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

struct Archive {
	std::vector<std::uint64_t> records;

	[[gnu::noinline]] void load()
	{
		records.resize(6 << 20, 1);
	}
};

struct Index {
	std::vector<std::uint64_t> buckets;

	[[gnu::noinline]] void build()
	{
		buckets.resize(2 << 20, 1);
	}
};

int main(int, char **argv)
{
	std::uint64_t key = 1;
	Archive archive;
	Index index;

	archive.load();
	index.build();
	for (auto reads = std::stoull(argv[1]); reads; reads--)
		key = key * 0x9e3779b97f4a7c15 + index.buckets[(key >> 24) % index.buckets.size()];
	std::cout << key + archive.records[0] << '\n';
}
