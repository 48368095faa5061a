/* SPDX-License-Identifier: MIT */
/* The machine's last self-test, whose error every result carries. */
#ifndef TIEREMU_JOB_SAVED_SELFTEST_H
#define TIEREMU_JOB_SAVED_SELFTEST_H

#include "base/json.h"
#include "machine/sensor.h"

int save_selftest(json_object *report);
/*
 * Adds the saved headline figures, and the trials to doubt, if they were taken on @machine as it
 * is now, and with @sensor; else nulls and a reason.
 */
void saved_error_to_json(json_object *machine, enum sensor sensor, json_object *object);

#endif
