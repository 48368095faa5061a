// SPDX-License-Identifier: MIT
#include "job/delay_calibration.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "base/version.h"
#include "machine/machine.h"
#include "result/heading.h"
#include "uapi.h"

#define SCHEMA 1

/* A change in any of these changes how a program stalls, or what the sensor sees of that. */
static const char *const hardware[] = { "cpu_model",  "local_nodes", "remote_nodes",
					"local_cpus", "thp",	     "remote_uncore_hz" };

/* FNV-1a, cut to 32 bits: enough to catch a mistake, and too few to give a name back. */
static uint32_t digest(const char *const *words)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *words; words++)
		for (size_t i = 0; i <= strlen(*words); i++)
			hash = (hash ^ (unsigned char)(*words)[i]) * 0x100000001b3;
	return hash ^ hash >> 32;
}

void delay_calibration_put_identity(json_object *file, char **command, const struct tiers *tiers,
				    enum sensor sensor)
{
	json_object *machine, *fingerprint;

	json_put_u64(file, "schema", SCHEMA);
	json_put_text(file, "note", machine_is_emulated() ? EMULATED_NOTE : NULL);
	json_put_text(file, "version", TIEREMU_VERSION);
	json_put_text(file, "sensor", sensor_name(sensor));
	machine = json_put_object(file, "machine");
	machine_to_json(tiers, machine);
	fingerprint = json_put_object(file, "fingerprint");
	json_put_u64(fingerprint, "command", digest((const char *const *)command));
	/* Hosts have few likely names, so a shorter one leaves many that fit. */
	json_put_u64(
		fingerprint, "host",
		(uint16_t)digest((const char *[]){ json_get_text(machine, "hostname"), NULL }));
	json_object_object_del(machine, "hostname");
}

void delay_calibration_to_json(const struct delay_calibration *calibration, json_object *object)
{
	json_put_bool(object, "usable", calibration->usable);
	json_put_text(object, "reason", calibration->usable ? NULL : calibration->reason.s);
	json_put_double(object, "waits", round(calibration->waits));
	json_put_double(object, "error", calibration->error);
	json_put_double(object, "wait_percent",
			calibration->usable ? calibration->wait_percent : NAN);
	json_put_double(object, "blind_waits_per_s",
			calibration->usable ? calibration->blind_waits_per_s : NAN);
}

static bool same(json_object *saved, json_object *own, const char *part, const char *key)
{
	return json_object_equal(json_get(json_get(saved, part), key),
				 json_get(json_get(own, part), key));
}

static int check_identity(json_object *saved, json_object *own, bool any_host)
{
	if (!same(saved, own, "fingerprint", "command"))
		return fail("it is of another command, or of other arguments");
	for (size_t i = 0; i < ARRAY_SIZE(hardware); i++)
		if (!same(saved, own, "machine", hardware[i]))
			return fail("it is of another machine, whose %s differs", hardware[i]);
	return any_host || same(saved, own, "fingerprint", "host")
		       ? 0
		       : fail("it is of another machine");
}

static bool within(double value, double most)
{
	return value >= 0 && value <= most;
}

static int read_calibration(json_object *saved, struct delay_calibration *calibration,
			    enum sensor *sensor)
{
	json_object *found = json_get(saved, "calibration");
	double percent = json_get_double(found, "wait_percent");
	double blind = json_get_double(found, "blind_waits_per_s");

	*sensor = strcmp(json_get_text(saved, "sensor"), sensor_name(SENSOR_PMU)) == 0
			  ? SENSOR_PMU
			  : SENSOR_PAGETABLE;
	*calibration = (struct delay_calibration){
		.usable = json_object_get_boolean(json_get(found, "usable")),
		.reason = printable(json_get_text(found, "reason")),
		.small_pages = json_object_get_boolean(json_get(saved, "small_pages")),
		.waits = json_get_double(found, "waits"),
		.error = json_get_double(found, "error"),
	};
	if (!calibration->usable)
		return calibration->reason.s[0] ? 0 : fail("it is damaged");
	if (!within(calibration->error, 1) || !within(percent, MAX_WAIT_PERCENT) ||
	    !within(blind, MAX_BLIND_WAITS_PER_S))
		return fail("it is damaged");
	calibration->wait_percent = percent;
	calibration->blind_waits_per_s = blind;
	return 0;
}

int delay_calibration_load(const char *folder, char **command, const struct tiers *tiers,
			   bool any_host, struct delay_calibration *calibration,
			   enum sensor *sensor)
{
	json_object *saved OWNED_JSON = NULL, *own OWNED_JSON = NULL;
	int result;

	saved = json_load(path("%s/" SELFTEST_FILE, folder).s);
	own = json_object_new_object();
	delay_calibration_put_identity(own, command, tiers, SENSOR_AUTO);
	if (!json_get(saved, "fingerprint"))
		result = fail("it holds no " SELFTEST_FILE " of a program that you can read");
	else if (json_get_u64(saved, "schema") != SCHEMA)
		result = fail("it is of a newer tieremu");
	else
		result = check_identity(saved, own, any_host)
				 ?: read_calibration(saved, calibration, sensor);
	return result ? fail("--calibration %s: %s; make one with 'tieremu selftest --out DIR -- CMD'",
			     folder, last_error())
		      : 0;
}
