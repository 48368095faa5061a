// SPDX-License-Identifier: MIT
#include "rmap/client/core/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "rmap/wire/refuse.h"

#define SEPARATORS ", \t\r\n"

int settings_parse_servers(struct settings *settings, const char *list)
{
	settings->server_count = 0;
	for (list += strspn(list, SEPARATORS); *list; list += strspn(list, SEPARATORS)) {
		int length = strcspn(list, SEPARATORS);
		char word[2 * sizeof(struct place)];

		if (settings->server_count == SERVERS_MAX)
			return fail("the list has over %d servers; give fewer", SERVERS_MAX);
		snprintf(word, sizeof(word), "%.*s", length, list);
		if (place_parse(word, &settings->servers[settings->server_count]))
			return -1;
		for (int i = 0; i < settings->server_count; i++)
			if (!memcmp(&settings->servers[i],
				    &settings->servers[settings->server_count],
				    sizeof(struct place)))
				return fail("%s is in the list twice; give it once", word);
		settings->server_count++;
		list += length;
	}
	return settings->server_count ? 0
				      : fail("the list of servers is empty; give HOST:PORT,...");
}

int settings_check_chunk(uint64_t chunk_bytes, uint64_t local_bytes)
{
	if (chunk_bytes < PAGE_BYTES || chunk_bytes > CHUNK_MAX_BYTES ||
	    chunk_bytes & (chunk_bytes - 1))
		return refuse(EINVAL, "a chunk cannot be %s; give a power of two from 4K to 2M",
			      size_text(chunk_bytes).s);
	if (local_bytes < BUDGET_MIN_CHUNKS * chunk_bytes)
		return refuse(
			EINVAL,
			"%s of local memory is under %d chunks of %s; give %s, or smaller chunks",
			size_text(local_bytes).s, BUDGET_MIN_CHUNKS, size_text(chunk_bytes).s,
			size_text(BUDGET_MIN_CHUNKS * chunk_bytes).s);
	return 0;
}

int settings_check_timeout(uint64_t ns)
{
	if (ns < NS_PER_S / 2 || ns > 86400 * NS_PER_S)
		return fail("a timeout cannot be %s; give 500ms to 24h", time_text(ns).s);
	return 0;
}

/* Leaves a value that was given, and one whose variable is unset or empty. */
static int complete(bool given, struct flag variable)
{
	const char *text = secure_getenv(variable.name);

	if (given || !text || !*text || !variable.parse(&variable, text))
		return 0;
	return fail("%s: %s", variable.name, last_error());
}

#define COMPLETE(value, name, form, parse) \
	complete(value, (struct flag)FLAG(name, form, parse, &(value), ""))

static int make(struct settings *settings, struct rmap_config config)
{
	int spread = 0;

	*settings = (struct settings){ .local_bytes = config.local_bytes,
				       .chunk_bytes = config.chunk_bytes,
				       .timeout_ns = config.timeout_ms * NS_PER_MS };
	if (COMPLETE(config.servers, "RMAP_SERVERS", "LIST", flag_text) ||
	    COMPLETE(config.token_file, "RMAP_TOKEN_FILE", "FILE", flag_text) ||
	    COMPLETE(settings->local_bytes, "RMAP_LOCAL", "SIZE", flag_size) ||
	    COMPLETE(settings->chunk_bytes, "RMAP_CHUNK", "SIZE", flag_size) ||
	    COMPLETE(settings->timeout_ns, "RMAP_TIMEOUT", "TIME", flag_time) ||
	    COMPLETE(spread, "RMAP_SPREAD", "even|capacity", flag_choice))
		return -1;
	settings->chunk_bytes = settings->chunk_bytes ?: CHUNK_DEFAULT_BYTES;
	settings->timeout_ns = settings->timeout_ns ?: TIMEOUT_DEFAULT_NS;
	settings->spread = config.spread ?: (enum rmap_spread)(RMAP_SPREAD_EVEN + spread);
	if (!config.servers || !config.token_file || !settings->local_bytes)
		return fail(
			"rMap is not set up; set RMAP_SERVERS, RMAP_TOKEN_FILE and RMAP_LOCAL, call rmap_init(), or use rmap-run");
	if (settings->spread > RMAP_SPREAD_CAPACITY)
		return fail(
			"there is no such spread; give RMAP_SPREAD_EVEN or RMAP_SPREAD_CAPACITY");
	return settings_parse_servers(settings, config.servers) ||
	       settings_check_chunk(settings->chunk_bytes, settings->local_bytes) ||
	       settings_check_timeout(settings->timeout_ns) ||
	       token_read(config.token_file, &settings->token);
}

int settings_make(struct settings *settings, const struct rmap_config *config)
{
	if (make(settings, config ? *config : (struct rmap_config){ 0 }))
		return refuse(EINVAL, "%s", last_error());
	return 0;
}
