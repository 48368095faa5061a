/* SPDX-License-Identifier: MIT */
/* The flags that run, attach, set and waste share, and the limits that they come to. */
#ifndef TIEREMU_LIMIT_FLAGS_H
#define TIEREMU_LIMIT_FLAGS_H

#include "cli/link_flags.h"
#include "machine/job.h"

struct share {
	bool given;
	bool is_percent;
	double percent;
	uint64_t bytes;
};

struct footprint {
	uint64_t bytes;
	/* What a run's mapped files added to that. */
	uint64_t file_bytes;
	/* To be had from an unlimited run. */
	bool measure;
};

struct latency {
	bool given;
	/* Added to the native latency, and not the total. */
	bool is_extra;
	uint64_t ns;
};

/* What of the page cache fills the cap. */
#define PAGE_CACHE_CHOICES "mapped|ignore|count"
enum {
	PAGE_CACHE_MAPPED,
	PAGE_CACHE_IGNORE,
	PAGE_CACHE_COUNT
};

struct limit_flags {
	struct share local;
	struct footprint footprint;
	struct latency latency;
	struct link_flags link;
	uint64_t read_percent;
	int page_cache;
	bool page_cache_given;
	/* As in "direct|paged". Only run takes it; set has it from the job. */
	int paged;
	bool mode_given;
};

int flag_share(const struct flag *flag, const char *text);
int flag_footprint(const struct flag *flag, const char *text);
int flag_latency(const struct flag *flag, const char *text);
int flag_reads(const struct flag *flag, const char *text);

#define LIMIT_FLAGS(limits, footprint_name)                                                \
	FLAG("local", "SIZE|PCT%|max", flag_share, &(limits)->local,                       \
	     "the cap on local memory; 0 is all remote"),                                  \
		FLAG("footprint", footprint_name, flag_footprint, &(limits)->footprint,    \
		     "what a percentage is of; DIR is an earlier result"),                 \
		FLAG("latency", "[+]TIME", flag_latency, &(limits)->latency,               \
		     "of remote memory: +200ns is added, 350ns is the total"),             \
		LINK_FLAGS(&(limits)->link,                                                \
			   "latency and link from a file; other flags override it"),       \
		FLAG("reads", "PCT%|R:W", flag_reads, &(limits)->read_percent,             \
		     "their share of its traffic, where no link counters tell"),           \
		FLAG("page-cache", PAGE_CACHE_CHOICES, flag_choice, &(limits)->page_cache, \
		     "what of it fills the cap: mapped files (default), none or all",      \
		     .given = &(limits)->page_cache_given)

/* What can be judged without the machine. @known_footprint is a live job's, or 0. */
int limits_check(const struct limit_flags *flags, uint64_t known_footprint, bool can_measure);
/* Changes those of @limits that were given. */
int limits_apply(const struct limit_flags *flags, const struct tiers *tiers, struct limits *limits);
/* Fails unless @cpus, which @flag gave, are all local. */
int check_local_cpus(const char *flag, const struct idset *cpus, const struct tiers *tiers);

#endif
