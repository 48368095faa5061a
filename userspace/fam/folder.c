// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "fam/result.h"
#include "result/folder.h"

#define RESULT_FILE "fam.json"

static struct path tier_file(const char *folder, int kind)
{
	return path("%s/%s.ini", folder, design_names[kind]);
}

int fam_check_folder(const char *folder)
{
	struct new_folders made = { 0 };
	bool is_used = exists(path("%s/" RESULT_FILE, folder).s);
	int failed;

	for (int kind = 0; kind < DESIGNS; kind++)
		is_used |= exists(tier_file(folder, kind).s);
	if (is_used)
		return fail("%s already holds a result; choose another folder, or remove it",
			    folder);
	if (result_check_folder(folder))
		return -1;
	failed = make_folders(folder, &made);
	if (!failed && access(folder, W_OK))
		failed = fail("cannot write in %s: %m; choose another folder", folder);
	remove_folders(&made);
	return failed;
}

static int save_tier(const char *file, int kind, double latency_ns)
{
	FILE *stream = fopen(file, "wxe");

	if (!stream)
		return fail("cannot write %s: %m; choose another folder", file);
	fprintf(stream,
		"# Modelled, not measured: the mean time of a remote access under %s, for the trace and\n"
		"# the system in " RESULT_FILE ". It holds for that workload only.\n"
		"[tier]\nlatency = %.0fns\nsource = modelled by tieremu fam\n",
		design_names[kind], latency_ns);
	if (!fclose(stream))
		return 0;
	record_error("cannot write %s: %m; free some space", file);
	unlink(file);
	return -1;
}

int fam_save(json_object *result, const char *folder)
{
	struct new_folders made = { 0 };
	int failed = make_folders(folder, &made), saved = 0;

	while (!failed && saved < DESIGNS) {
		json_object *design = json_get(json_get(result, "designs"), design_names[saved]);
		double latency_ns = json_get_double(design, "mean_latency_ns");

		if (isnan(latency_ns))
			break;
		failed = save_tier(tier_file(folder, saved).s, saved, latency_ns);
		saved += !failed;
	}
	if (!failed && !json_save_result(result, path("%s/" RESULT_FILE, folder).s))
		return 0;
	while (saved--)
		unlink(tier_file(folder, saved).s);
	remove_folders(&made);
	return -1;
}
