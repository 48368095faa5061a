/* SPDX-License-Identifier: MIT */
/* struct rmap_config, completed from the environment, and checked. rmap-run uses it too. */
#ifndef RMAP_SETTINGS_H
#define RMAP_SETTINGS_H

#include "base/units.h"
#include "rmap/client/core/rmap.h"
#include "rmap/wire/net.h"

#define SERVERS_MAX 64
#define CHUNK_MAX_BYTES (2 * MIB)
#define CHUNK_DEFAULT_BYTES (64 * KIB)
#define TIMEOUT_DEFAULT_NS (10 * NS_PER_S)
/* One instruction may need four chunks at once, and others are on their way in and out. */
#define BUDGET_MIN_CHUNKS 16

struct settings {
	struct place servers[SERVERS_MAX];
	int server_count;
	struct wire_text token;
	uint64_t local_bytes;
	uint64_t chunk_bytes;
	uint64_t timeout_ns;
	enum rmap_spread spread;
};

int settings_make(struct settings *settings, const struct rmap_config *config);
int settings_parse_servers(struct settings *settings, const char *list);
int settings_check_chunk(uint64_t chunk_bytes, uint64_t local_bytes);
int settings_check_timeout(uint64_t ns);

#endif
