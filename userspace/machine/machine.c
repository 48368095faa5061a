// SPDX-License-Identifier: MIT
#include "machine/machine.h"

#include <cpuid.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "machine/affinity.h"
#include "machine/module.h"
#include "machine/sensor.h"
#include "result/heading.h"

#define BRAND_LEAF 0x80000002

int machine_save_layout(enum layout layout, uint64_t uncore_hz, bool counts_expander)
{
	json_object *saved OWNED_JSON = json_object_new_object();

	json_put_text(saved, "layout", layout_name(layout));
	if (uncore_hz)
		json_put_u64(saved, "remote_uncore_hz", uncore_hz);
	json_put_bool(saved, "counts_expander", counts_expander);
	return json_save(saved, LAYOUT_FILE);
}

bool machine_counts_expander(void)
{
	json_object *saved OWNED_JSON = json_load(LAYOUT_FILE);

	return json_object_get_boolean(json_get(saved, "counts_expander"));
}

enum layout machine_layout(void)
{
	json_object *saved OWNED_JSON = json_load(LAYOUT_FILE);
	enum layout layout = LAYOUT_FAKE;

	while (layout != LAYOUT_SOCKETS &&
	       strcmp(json_get_text(saved, "layout"), layout_name(layout)) != 0)
		layout--;
	return nodes_are_fake() ? LAYOUT_FAKE : layout;
}

int machine_undo(void)
{
	bool in_use = journal_length() || exists(AFFINITY_FILE);
	int result;

	if (in_use && affinity_save())
		return -1;
	result = journal_undo();
	if (in_use)
		affinity_restore();
	if (result || module_loaded())
		return result;
	unlink(AFFINITY_FILE);
	unlink(LAYOUT_FILE);
	return 0;
}

bool balances_jobs(void)
{
	uint64_t balancing, jobs_too;

	return !read_u64(BALANCING_SETTING, &balancing) && balancing &&
	       !read_u64(BALANCE_JOBS_SETTING, &jobs_too) && jobs_too;
}

struct line cpu_brand(void)
{
	unsigned int words[13] = { 0 };
	const char *brand = (const char *)words;

	for (unsigned int i = 0, *w = words; i < 3; i++, w += 4)
		__cpuid(BRAND_LEAF + i, w[0], w[1], w[2], w[3]);
	return printable(brand + strspn(brand, " "));
}

/* Null if the module was loaded by hand, on real nodes. */
static void put_layout(json_object *object)
{
	json_object *saved OWNED_JSON = json_load(LAYOUT_FILE);
	const char *layout = saved ? json_get_text(saved, "layout") : NULL;

	if (nodes_are_fake())
		layout = layout_name(LAYOUT_FAKE);
	json_object_object_add(object, "remote_uncore_hz",
			       json_object_get(json_get(saved, "remote_uncore_hz")));
	json_put_text(object, "layout", layout);
	json_put_bool_if(object, "link_is_real", layout,
			 layout && (strcmp(layout, layout_name(LAYOUT_SOCKETS)) == 0 ||
				    strcmp(layout, layout_name(LAYOUT_CPULESS)) == 0));
}

static void put_setting(json_object *object, const char *key, const char *file)
{
	char text[128];

	json_put_text(object, key, read_setting(file, text, sizeof(text)) ? NULL : text);
}

void host_to_json(json_object *object)
{
	struct utsname system;

	uname(&system);
	json_put_text(object, "hostname", system.nodename);
	json_put_text(object, "kernel", system.release);
	json_put_text(object, "cpu_model", cpu_brand().s);
	json_put_bool(object, "emulated", machine_is_emulated());
}

void machine_to_json(const struct tiers *tiers, json_object *object)
{
	struct idset offline;

	host_to_json(object);
	put_layout(object);
	json_put_idset(object, "local_nodes", &tiers->local_nodes);
	json_put_idset(object, "remote_nodes", &tiers->remote_nodes);
	json_put_idset(object, "local_cpus", &tiers->local_cpus);
	read_idset(TIEREMU_CONFIGFS "/offline_cpus", &offline);
	json_put_idset(object, "offline_cpus", &offline);
	json_put_u64(object, "local_total_bytes", memory_of_nodes(&tiers->local_nodes, "MemTotal"));
	json_put_u64(object, "remote_total_bytes",
		     memory_of_nodes(&tiers->remote_nodes, "MemTotal"));
	json_put_u64(object, "native_latency_ns", native_latency_ns());
	json_put_text(object, "sensor", sensor_name(sensor_default()));
	put_setting(object, "thp", THP_SETTING);
	put_setting(object, "numa_balancing", BALANCING_SETTING);
	json_put_bool(object, "balances_jobs", balances_jobs());
}
