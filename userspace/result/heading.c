// SPDX-License-Identifier: MIT
#include "result/heading.h"

#include "base/version.h"
#include "machine/machine.h"

#define SCHEMA 1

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
