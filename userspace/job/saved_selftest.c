// SPDX-License-Identifier: MIT
#include "job/saved_selftest.h"

#include <string.h>
#include <sys/stat.h>

#include "base/units.h"

#define SAVED_DIR "/var/lib/tieremu"
#define SAVED SAVED_DIR "/selftest.json"

/* A change in any of these makes a saved error another machine's. */
static const char *const identity[] = { "cpu_model", "kernel", "local_nodes",	  "remote_nodes",
					"thp",	     "sensor", "remote_uncore_hz" };

int save_selftest(json_object *report)
{
	/* Every user's runs read it. */
	umask(022);
	mkdir(SAVED_DIR, 0755);
	return json_save(report, SAVED);
}

void saved_error_to_json(json_object *machine, enum sensor sensor, json_object *object)
{
	static const char *const carried[] = { "mean_error_percent", "worst_error_percent",
					       "doubted", "date" };
	json_object *saved OWNED_JSON = json_load(SAVED);
	const char *reason =
		saved ? NULL : "no self-test has run here; run 'sudo tieremu selftest'";

	for (size_t i = 0; !reason && i < ARRAY_SIZE(identity); i++)
		if (!json_object_equal(json_get(machine, identity[i]),
				       json_get(json_get(saved, "machine"), identity[i])))
			reason =
				"the machine has changed since its self-test; run 'sudo tieremu selftest'";
	if (!reason && strcmp(json_get_text(machine, "sensor"), sensor_name(sensor)) != 0)
		reason = "the self-test was of the other sensor";
	for (size_t i = 0; i < ARRAY_SIZE(carried); i++)
		json_object_object_add(object, carried[i],
				       reason ? NULL
					      : json_object_get(json_get(saved, carried[i])));
	json_put_text(object, "reason", reason);
}
