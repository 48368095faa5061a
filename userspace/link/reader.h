/* SPDX-License-Identifier: MIT */
/* Sums of the files that command.c's command lines give. `link parse` reads all other layouts. */
#ifndef TIEREMU_LINK_READER_H
#define TIEREMU_LINK_READER_H

#include "link/link.h"

struct link_sums {
	/* Every complete sample, the skipped ones too. */
	unsigned long samples;
	/* The time of the samples that were summed, that read 0, and that held no link figure. */
	double covered_s;
	double zero_s;
	double blank_s;
	/* The time of those that read more than the hardware can carry. */
	double wrapped_s;
	/* Bytes in and out, or local and remote accesses. NAN if no sample gave it. */
	double figures[2];
	bool scaled;
};

/*
 * Sums the samples after the first @skip. It leaves the offset of @request's data_fd alone, so
 * the collector may still be writing.
 */
int link_sum(enum link_tool tool, const struct link_request *request, unsigned long skip,
	     struct link_sums *sums);

#endif
