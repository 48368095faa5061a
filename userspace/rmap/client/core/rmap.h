/* SPDX-License-Identifier: MIT */
/*
 * Arrays that live on memory servers, behind a bounded local cache. Link with -lrmap. Any thread
 * may call these, but no signal handler. A call that fails returns NULL or -1, and sets errno.
 */
#ifndef RMAP_H
#define RMAP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The status of a program that has lost its remote memory. */
#define RMAP_EXIT_LOST 125

enum rmap_spread {
	RMAP_SPREAD_EVEN = 1,
	/* In proportion to each server's --size. */
	RMAP_SPREAD_CAPACITY
};

/* A member that is 0 is taken from the variable named beside it. */
struct rmap_config {
	const char *servers; /* RMAP_SERVERS: HOST:PORT,HOST:PORT */
	const char *token_file; /* RMAP_TOKEN_FILE */
	size_t local_bytes; /* RMAP_LOCAL: the budget of all regions together */
	size_t chunk_bytes; /* RMAP_CHUNK: 64K if unset */
	enum rmap_spread spread; /* RMAP_SPREAD: even if unset, or capacity */
	unsigned int timeout_ms; /* RMAP_TIMEOUT: 10s if unset */
};

/* Connects to the servers. Without it, the first allocation does so, from the variables alone. */
int rmap_init(const struct rmap_config *config);

/* The cause and the remedy of this thread's last failure, in one line. */
const char *rmap_error(void);

/* A region of zeros, aligned to a page. */
void *rmap_alloc(size_t bytes);
/* With chunks of its own size: a power of two from 4 KiB to 2 MiB. */
void *rmap_alloc_chunked(size_t bytes, size_t chunk_bytes);
/* As realloc(). If the region moves, its pins are gone. */
void *rmap_realloc(void *region, size_t bytes);
/* NULL is no error. */
int rmap_free(void *region);

/*
 * Makes @region read-only, and lets each client of the same servers open it. It then outlives its
 * maker, until rmap_unlink() and the last rmap_free().
 */
int rmap_share(void *region, const char *name);
/* Maps a shared region, read-only. @bytes may be NULL. */
void *rmap_open(const char *name, size_t *bytes);
int rmap_unlink(const char *name);

enum rmap_access {
	RMAP_READ,
	/* The kernel or a device may write there. The chunks count as changed. */
	RMAP_WRITE
};

/* Brings a range of one region in, and keeps it local, within the budget. Pins nest. */
int rmap_pin(const void *start, size_t bytes, enum rmap_access access);
int rmap_unpin(const void *start, size_t bytes);

enum rmap_pattern {
	/* Fetch ahead once accesses are seen to run up or down. */
	RMAP_NORMAL,
	RMAP_RANDOM,
	RMAP_SEQUENTIAL
};

int rmap_advise(void *region, enum rmap_pattern pattern);
/* Starts to fetch a range of one region, up to half the budget of it, and returns. */
int rmap_prefetch(const void *start, size_t bytes);

struct rmap_stats {
	/* Now. */
	uint64_t regions;
	uint64_t mapped_bytes;
	/* The chunks that have been used, and those of them that are local, and pinned. */
	uint64_t used_bytes;
	uint64_t local_bytes;
	uint64_t pinned_bytes;
	uint64_t metadata_bytes;
	/* The most so far. Remote is what was used and was not local. */
	uint64_t peak_used_bytes;
	uint64_t peak_local_bytes;
	uint64_t peak_remote_bytes;
	/* Totals. */
	uint64_t allocations;
	uint64_t failed_allocations;
	uint64_t faults;
	/* Those that waited for a server. */
	uint64_t major_faults;
	uint64_t fetched_bytes;
	/* The part of that which was asked for ahead of a fault. */
	uint64_t prefetched_bytes;
	uint64_t stored_bytes;
	uint64_t evicted_bytes;
	/* Requests for data, and the time that they took. */
	uint64_t fetches;
	uint64_t fetch_ns;
	/* Under rmap-run: mappings that the program took over, which left the budget. */
	uint64_t surrendered_bytes;
};

/* @size is sizeof(*stats), so that a later version can add members. */
void rmap_stats(struct rmap_stats *stats, size_t size);

#ifdef __cplusplus
}
#endif

#endif
