/* SPDX-License-Identifier: MIT */
/*
 * The system translation unit, which stands between one node and the pool. It trusts nothing that
 * the node sends.
 */
#ifndef TIEREMU_FAM_STU_H
#define TIEREMU_FAM_STU_H

#include "fam/lookaside.h"
#include "fam/settings.h"

enum design_kind {
	E_FAM,
	I_FAM,
	DEACT_W,
	DEACT_N,
	DESIGNS
};

/* The low two bits of a page's metadata. Above them is its owner, or all ones if it is shared. */
enum rights {
	RIGHTS_NONE,
	RIGHTS_READ,
	RIGHTS_WRITE,
	RIGHTS_EXECUTE
};

#define NO_PAGE UINT64_MAX
/* Pages are shared a GiB at a time. Each such region has a bitmap of the nodes that may use it. */
#define REGION_SHIFT (30 - FAM_PAGE_SHIFT)

static inline uint32_t shared_owner(uint64_t metadata_bits)
{
	return (UINT32_C(1) << (metadata_bits - 2)) - 1;
}

/* What the pool's manager keeps in the pool, out of the nodes' reach. */
struct broker {
	/* The system's page table. May give NO_PAGE. */
	uint64_t (*translate)(const struct broker *broker, uint32_t node, uint64_t node_page);
	uint32_t (*metadata)(const struct broker *broker, uint64_t pool_page);
	bool (*is_member)(const struct broker *broker, uint64_t region, uint32_t node);
};

struct packet {
	uint64_t page;
	/* The paper's V flag: the node says that it has translated the page itself. */
	bool is_translated;
	bool is_write;
};

struct stu {
	enum design_kind kind;
	const struct broker *broker;
	uint32_t node, shared_owner;
	/* The neighbouring pages whose metadata one slot holds. */
	uint64_t pages_per_slot;
	struct lookaside cache, walk_cache;
	/* Its own requests to the pool. */
	uint64_t walk_reads, metadata_reads, bitmap_reads;
};

void stu_init(struct stu *stu, enum design_kind kind, const struct fam_settings *settings,
	      const struct broker *broker, uint32_t node);
void stu_free(struct stu *stu);
/* Returns the page of the pool that the packet reaches, or NO_PAGE if it is refused. */
uint64_t stu_pass(struct stu *stu, struct packet packet);
/* The broker does this to each STU when it changes a page. It cannot do so to a node's caches. */
void stu_forget(struct stu *stu, uint64_t pool_page);

#endif
