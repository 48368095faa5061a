// SPDX-License-Identifier: MIT
/* Asks the kernel to swap some of its memory out, and says how much of it is in swap. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/files.h"
#include "base/options.h"
#include "base/units.h"
#include "patterns/buffer.h"

int main(int argc, char **argv)
{
	uint64_t size = 8 * MIB, kib = 0;
	const struct flag flags[] = {
		FLAG("size", "SIZE", flag_size, &size, "how much (default 8M)"),
		{ 0 },
	};
	struct buffer buffer;
	char status[4096];

	if (parse_flags(&(struct usage){ "pageout", "[FLAGS]", "", flags, 0 }, argc, argv) < 0 ||
	    buffer_map(&buffer, size))
		return report_error(EXIT_USAGE);
	memset(buffer.base, 1, size);
	if (madvise(buffer.base, size, MADV_PAGEOUT) ||
	    read_text("/proc/self/status", status, sizeof(status)) ||
	    !find_field(status, "VmSwap", &kib)) {
		perror("pageout");
		return EXIT_FAILURE;
	}
	printf("%llu KiB\n", (unsigned long long)kib);
	return EXIT_SUCCESS;
}
