// SPDX-License-Identifier: MIT
#include "fam/settings.h"

#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/units.h"
#include "config/ini_file.h"

enum kind {
	COUNT,
	SIZE,
	/* A size that is a power of two. */
	BINARY_SIZE,
	TIME,
	FREQUENCY,
	SHARE
};

static const char *const units[] = { "", "bytes", "bytes", "ns", "Hz", "%" };

#define AT(member) offsetof(struct fam_settings, member)
#define ENTRIES_MAX MIB
#define WAYS_MAX 4096

/* Those of one section follow each other. */
static const struct key {
	const char *section, *name;
	size_t offset;
	enum kind kind;
	uint64_t least, most;
} keys[] = {
	{ "cpu", "cores", AT(node.cores), COUNT, 1, FAM_CORES_MAX },
	{ "cpu", "frequency", AT(hz), FREQUENCY, 1000000, 100 * NS_PER_S },
	{ "cpu", "issue_width", AT(issue_width), COUNT, 1, 64 },
	{ "cpu", "outstanding", AT(core_outstanding), COUNT, 1, 65536 },
	{ "tlb", "l1_entries", AT(node.tlb_entries[0]), COUNT, 1, 65536 },
	{ "tlb", "l1_ways", AT(node.tlb_ways[0]), COUNT, 1, WAYS_MAX },
	{ "tlb", "l2_entries", AT(node.tlb_entries[1]), COUNT, 1, 65536 },
	{ "tlb", "l2_ways", AT(node.tlb_ways[1]), COUNT, 1, WAYS_MAX },
	{ "tlb", "walk_entries", AT(node.walk_entries), COUNT, 0, WAYS_MAX },
	{ "cache", "line", AT(node.line_bytes), BINARY_SIZE, 16, FAM_PAGE_BYTES },
	{ "cache", "l1_size", AT(node.cache_bytes[0]), SIZE, 16, MIB },
	{ "cache", "l1_ways", AT(node.cache_ways[0]), COUNT, 1, WAYS_MAX },
	{ "cache", "l2_size", AT(node.cache_bytes[1]), SIZE, 16, 16 * MIB },
	{ "cache", "l2_ways", AT(node.cache_ways[1]), COUNT, 1, WAYS_MAX },
	{ "cache", "l3_size", AT(node.cache_bytes[2]), SIZE, 16, GIB },
	{ "cache", "l3_ways", AT(node.cache_ways[2]), COUNT, 1, WAYS_MAX },
	{ "local", "size", AT(local_bytes), SIZE, 0, TIB },
	{ "local", "share", AT(local_share), SHARE, 0, FAM_WHOLE },
	{ "local", "latency", AT(local_ns), TIME, 0, NS_PER_MS },
	{ "local", "translation_cache", AT(translation_cache_bytes), SIZE, 64, GIB },
	{ "stu", "entries", AT(stu_entries), COUNT, 1, ENTRIES_MAX },
	{ "stu", "ways", AT(stu_ways), COUNT, 1, WAYS_MAX },
	{ "stu", "walk_entries", AT(stu_walk_entries), COUNT, 0, WAYS_MAX },
	{ "stu", "metadata_bits", AT(metadata_bits), COUNT, 8, 32 },
	{ "stu", "latency", AT(stu_ns), TIME, 0, NS_PER_MS },
	{ "fabric", "latency", AT(fabric_ns), TIME, 0, NS_PER_MS },
	{ "pool", "size", AT(pool_bytes), BINARY_SIZE, GIB, 16 * TIB },
	{ "pool", "read_latency", AT(read_ns), TIME, 1, NS_PER_MS },
	{ "pool", "write_latency", AT(write_ns), TIME, 1, NS_PER_MS },
	{ "pool", "banks", AT(banks), COUNT, 1, 65536 },
	{ "pool", "outstanding", AT(pool_outstanding), COUNT, 1, 65536 },
	{ "pool", "shared", AT(shared_share), SHARE, 0, FAM_WHOLE },
	{ "pool", "node_run", AT(node_run_bytes), BINARY_SIZE, FAM_PAGE_BYTES, GIB },
	{ "pool", "pool_run", AT(pool_run_bytes), BINARY_SIZE, FAM_PAGE_BYTES, GIB },
};

#define KEYS ARRAY_SIZE(keys)
#define for_each_key(key) for (const struct key *(key) = keys; (key) < keys + KEYS; (key)++)

static struct quantity_text full_name(const struct key *key)
{
	struct quantity_text name;

	snprintf(name.s, sizeof(name.s), "%s.%s", key->section, key->name);
	return name;
}

static const struct key *find_key(const char *name)
{
	struct line known = { "" };

	for_each_key(key)
	{
		if (strcasecmp(name, full_name(key).s) == 0)
			return key;
		list_append(&known, full_name(key).s);
	}
	record_error("'%.60s' is no setting; give one of: %s", name, known.s);
	return NULL;
}

static struct quantity_text shown(const struct key *key, uint64_t value)
{
	struct quantity_text text;

	if (key->kind == SIZE || key->kind == BINARY_SIZE)
		return size_text(value);
	if (key->kind == TIME)
		return time_text(value);
	snprintf(text.s, sizeof(text.s), "%" PRIu64 "%s", value, units[key->kind]);
	return text;
}

static int parse_share(const char *text, uint64_t *share)
{
	double percent;

	if (parse_percent(text, &percent))
		return -1;
	*share = llround(percent * FAM_WHOLE / 100);
	return 0;
}

static int set(struct fam_settings *settings, const struct key *key, const char *text)
{
	uint64_t value = 0;

	if (key->kind == COUNT	     ? parse_count(text, key->least, key->most, &value)
	    : key->kind == TIME	     ? parse_time(text, &value)
	    : key->kind == FREQUENCY ? parse_frequency(text, &value)
	    : key->kind == SHARE     ? parse_share(text, &value)
				     : parse_size(text, &value))
		return fail("%s: %s", full_name(key).s, last_error());
	if (value < key->least || value > key->most ||
	    (key->kind == BINARY_SIZE && !powerof2(value)))
		return fail("%s cannot be %s; give %s%s to %s", full_name(key).s, text,
			    key->kind == BINARY_SIZE ? "a power of two from " : "",
			    shown(key, key->least).s, shown(key, key->most).s);
	memcpy((char *)settings + key->offset, &value, sizeof(value));
	return 0;
}

int fam_settings_set(struct fam_settings *settings, const char *name, const char *text)
{
	const struct key *key = find_key(name);

	return key ? set(settings, key, text) : -1;
}

static int read_file(struct fam_settings *settings, const char *file, bool needs_all)
{
	struct ini_value values[KEYS] = { 0 };
	struct ini_section sections[KEYS];
	/* Each section's list ends with NULL. */
	const char *names[2 * KEYS] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < KEYS; i++) {
		if (!i || strcmp(keys[i].section, keys[i - 1].section) != 0) {
			sections[count] = (struct ini_section){ keys[i].section, names + i + count,
								values + i };
			count++;
		}
		names[i + count - 1] = keys[i].name;
	}
	if (ini_file_read(file, sections, count))
		return -1;
	for (size_t i = 0; i < KEYS; i++) {
		if (!values[i].line && needs_all)
			return fail("%s lacks %s; install tieremu again", file,
				    full_name(keys + i).s);
		if (values[i].line && set(settings, keys + i, values[i].text))
			return fail_at(file, values[i].line, "%s", last_error());
	}
	return 0;
}

int fam_settings_read(struct fam_settings *settings, const char *file)
{
	return read_file(settings, file, false);
}

int fam_settings_load(struct fam_settings *settings, const char *file)
{
	if (read_file(settings, beside_program("../share/tieremu/fam/default.ini").s, true))
		return -1;
	return file ? fam_settings_read(settings, file) : 0;
}

int fam_settings_check(const struct fam_settings *settings)
{
	const struct fam_node_settings *node = &settings->node;

	for (int i = 0; i < FAM_TLB_LEVELS; i++)
		if (node->tlb_entries[i] % node->tlb_ways[i])
			return fail(
				"tlb.l%d_entries must be a multiple of tlb.l%d_ways; change one",
				i + 1, i + 1);
	for (int i = 0; i < FAM_CACHE_LEVELS; i++)
		if (node->cache_bytes[i] % (node->line_bytes * node->cache_ways[i]))
			return fail(
				"cache.l%d_size must be a multiple of cache.line times cache.l%d_ways; change one",
				i + 1, i + 1);
	if (settings->stu_entries % settings->stu_ways)
		return fail("stu.entries must be a multiple of stu.ways; change one");
	if (!powerof2(settings->metadata_bits))
		return fail("stu.metadata_bits is no width that the paper has; give 8, 16 or 32");
	if (settings->translation_cache_bytes % 64)
		return fail("local.translation_cache is made of sets of 64 bytes; give a multiple");
	return 0;
}

static void put_value(const struct fam_settings *settings, const struct key *key,
		      json_object *object, const char *as)
{
	uint64_t value;

	memcpy(&value, (const char *)settings + key->offset, sizeof(value));
	if (key->kind == SHARE)
		json_put_double(object, as, 100.0 * value / FAM_WHOLE);
	else
		json_put_u64(object, as, value);
}

void fam_settings_to_json(const struct fam_settings *settings, json_object *object)
{
	for_each_key(key) put_value(settings, key, object, full_name(key).s);
}

void fam_setting_to_json(const struct fam_settings *settings, const char *name, json_object *object)
{
	const struct key *key = find_key(name);

	if (!key)
		return;
	json_put_text(object, "setting", full_name(key).s);
	json_put_text(object, "unit", units[key->kind]);
	put_value(settings, key, object, "value");
}
