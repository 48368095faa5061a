/* SPDX-License-Identifier: MIT */
/* Accesses by address, in bounded memory: the bins grow wider as their number meets the limit. */
#ifndef TIEREMU_BINS_H
#define TIEREMU_BINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_SHIFT 12
#define ADDRESS_BITS 57
#define CURVE_POINTS 101

struct access {
	uint64_t address;
	/* May be 0: the page is there, and was not touched. */
	double count;
	int32_t pid;
	/* It stands for an aligned block of 2^@shift pages. */
	unsigned int shift;
	bool remote;
	/* Which of two independent halves of the sample it is in. */
	bool half;
};

struct bin {
	uint64_t block;
	/* 0 for a free place. */
	int32_t pid;
	float halves[2];
	float remote;
};

struct bins {
	size_t most;
	/* A bin is 2^@shift pages. */
	unsigned int shift;
	size_t count;
	size_t places;
	struct bin *at;
};

/*
 * Starts as { .most = N }. An access has no bin if its process has no number, as when that is
 * ending, or lies outside the recorder's PID namespace.
 */
void bins_add(struct bins *bins, const struct access *access);
/* A new array of the @count bins, by process and address. */
struct bin *bins_sorted(const struct bins *bins);
/* The share of the accesses that the hottest 0, 1, ... 100% of the footprint get. */
void bins_curve(const struct bins *bins, uint64_t footprint_bytes, double curve[CURVE_POINTS]);
/* Leaves it empty, and fit for use. */
void bins_clear(struct bins *bins);

#endif
