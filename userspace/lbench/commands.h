/* SPDX-License-Identifier: MIT */
/* The two forms of the program, and the flags that they share. */
#ifndef LBENCH_COMMANDS_H
#define LBENCH_COMMANDS_H

#include "base/options.h"
#include "lbench/calibration.h"
#include "lbench/site.h"

struct shared_flags {
	struct site site;
	const char *calibration_file;
	int link;
	bool json;
};

#define SHARED_DEFAULTS                                                 \
	{                                                               \
		.calibration_file = CALIBRATION_FILE, .link = LINK_AUTO \
	}

/* clang-format off */
#define SHARED_FLAGS(to)                                                                   \
	FLAG("size", "SIZE", flag_array_size, &(to)->site.size_bytes,                      \
	     "the array (default: 1G, more for large caches, less on small nodes)"),       \
	FLAG("node", "LIST", flag_list, &(to)->site.nodes,                                 \
	     "where the array lies (default: the remote tier, else beside the CPUs)"),     \
	FLAG("cpus", "LIST", flag_list, &(to)->site.cpus,                                  \
	     "where the threads run (default: the local tier, else one socket)"),          \
	FLAG("link", LINK_TOOL_CHOICES, flag_choice, &(to)->link,                          \
	     "the counters to calibrate with (default: auto)"),                            \
	FLAG("calibration", "FILE", flag_calibration, &(to)->calibration_file,                    \
	     "where the calibration is kept (default: " CALIBRATION_FILE ")"),             \
	FLAG("json", NULL, flag_switch, &(to)->json, "print the figures as JSON")
/* clang-format on */

int flag_array_size(const struct flag *flag, const char *text);
int flag_calibration(const struct flag *flag, const char *text);
/* For the summaries in text. */
void print_cache_note(const struct site *site);

/* Each returns the exit status. */
int lbench_inject(int argc, char **argv);
int lbench_calibrate(int argc, char **argv);

#endif
