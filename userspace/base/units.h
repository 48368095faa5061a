/* SPDX-License-Identifier: MIT */
/* Quantities as people type and read them. The parsers fail() with a message that quotes @text. */
#ifndef TIEREMU_UNITS_H
#define TIEREMU_UNITS_H

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

#define LINE_BYTES 64

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* "1.5G", "100MiB", "4kb": powers of 1024. Only 0 may go without a unit. */
int parse_size(const char *text, uint64_t *bytes);
/* "200ns", "1.5s", "2min". Only 0 may go without a unit. */
int parse_time(const char *text, uint64_t *ns);
/* "16GB/s": powers of 1000. */
int parse_rate(const char *text, uint64_t *bytes_per_s);
/* "800MHz", "1.4GHz". */
int parse_frequency(const char *text, uint64_t *hz);
/* 0 to 100, with or without a final "%". */
int parse_percent(const char *text, double *percent);
/* A whole decimal number from @min to @max. */
int parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count);
/* Fails for a list that, as a whole, also reads as one quantity, as "0,5G" does. */
int refuse_decimal_comma(const char *list);

/* Returned by value, so that a call can stand among printf's arguments: size_text(n).s */
struct quantity_text {
	char s[32];
};

struct quantity_text size_text(uint64_t bytes);
struct quantity_text time_text(double ns);
struct quantity_text rate_text(double bytes_per_s);

/* CLOCK_MONOTONIC. */
uint64_t now_ns(void);
void sleep_ns(uint64_t ns);

#endif
