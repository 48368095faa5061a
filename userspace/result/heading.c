// SPDX-License-Identifier: MIT
#include "result/heading.h"

#include <cpuid.h>
#include <string.h>

#include "base/version.h"

#define SCHEMA 1
#define HYPERVISOR_LEAF 0x40000000

bool machine_is_emulated(void)
{
	unsigned int words[4];

	__cpuid(HYPERVISOR_LEAF, words[0], words[1], words[2], words[3]);
	return memcmp(&words[1], "TCGTCGTCGTCG", 12) == 0;
}

json_object *result_heading(const char *name, char **command, time_t started_at, bool finished)
{
	json_object *result = json_object_new_object(), *words;
	char started[32];

	json_put_u64(result, "schema", SCHEMA);
	json_put_text(result, "note", machine_is_emulated() ? EMULATED_NOTE : NULL);
	json_put_text(result, "version", TIEREMU_VERSION);
	json_put_text(result, "state", finished ? "finished" : "running");
	json_put_text(result, "name", name);
	words = json_put_array(result, "command");
	do
		json_object_array_add(words, json_object_new_string(*command));
	while (*++command);
	strftime(started, sizeof(started), "%FT%TZ", gmtime(&started_at));
	json_put_text(result, "started_at", started);
	return result;
}
