/* SPDX-License-Identifier: MIT */
/* What a program's self-test found, as selftest.json holds it and as a run takes it. */
#ifndef TIEREMU_DELAY_CALIBRATION_H
#define TIEREMU_DELAY_CALIBRATION_H

#include "base/error.h"
#include "base/json.h"
#include "machine/job.h"

#define SELFTEST_FILE "selftest.json"

struct delay_calibration {
	bool usable;
	/* Its runs had huge pages turned off. */
	bool small_pages;
	/* If not, why. */
	struct line reason;
	/* More rounds would make it better, or usable. */
	bool too_noisy;
	/* The program's true waits with all its memory remote, and their 95% interval's relative
	 * half-width. */
	double waits;
	double error;
	/* The module's settings that give so many. */
	uint64_t wait_percent;
	uint64_t blind_waits_per_s;
};

/* Adds `schema`, `sensor`, `machine`, and a `fingerprint` of the command and the host, with no
 * name. */
void delay_calibration_put_identity(json_object *file, char **command, const struct tiers *tiers,
				    enum sensor sensor);
void delay_calibration_to_json(const struct delay_calibration *calibration, json_object *object);

/*
 * Fails unless @folder is of this command and machine. With @any_host, as on a cluster, one of the
 * same hardware will do.
 */
int delay_calibration_load(const char *folder, char **command, const struct tiers *tiers,
			   bool any_host, struct delay_calibration *calibration,
			   enum sensor *sensor);

#endif
