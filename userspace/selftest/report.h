/* SPDX-License-Identifier: MIT */
/* The self-test's findings, as JSON; with @print, each part is also printed as it comes. */
#ifndef TIEREMU_SELFTEST_REPORT_H
#define TIEREMU_SELFTEST_REPORT_H

#include "selftest/runner.h"

json_object *report_begin(const struct tiers *tiers, bool print);
void report_add(json_object *report, const struct trial *trial, const struct outcome *outcome,
		bool print);
/* Adds the headline figures. Returns false if a target was clearly missed. */
bool report_end(json_object *report, bool print);

#endif
