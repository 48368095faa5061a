/* SPDX-License-Identifier: MIT */
/* The most that a link carries, both ways together, at each mix of reads and writes. */
#ifndef TIEREMU_PEAKS_H
#define TIEREMU_PEAKS_H

#include <stdint.h>

#include "mix_model.h"

/* The shares of reads fall, from below 100: the peak of reads alone is the link's bandwidth. */
struct peaks {
	uint64_t count;
	struct {
		uint64_t read_percent;
		uint64_t bytes_per_s;
	} points[MAX_PEAKS];
};

/* A share such as "67%", or a ratio of reads to writes such as "2:1". */
int reads_parse(const char *text, uint64_t *read_percent);
/* As people write it, in any order: "75%:42GB/s, 50%:51GB/s". */
int peaks_parse(const char *text, struct peaks *peaks);
/* Fails if writes would speed reads up, on a link that reads alone get @bytes_per_s of. */
int peaks_check(const struct peaks *peaks, uint64_t bytes_per_s);
/* As the module has them. */
struct link_peaks peaks_in_percent(const struct peaks *peaks, uint64_t bytes_per_s);

#endif
