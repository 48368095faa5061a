// SPDX-License-Identifier: MIT
#include <cpuid.h>
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "lbench/calibration.h"
#include "base/loi.h"
#include "machine/link_model.h"
#include "machine/module.h"

#define SCHEMA_KEY "lbench_calibration"
#define SCHEMA 1
#define CPUID_BRAND 0x80000002
/* A thread is slower on a busy link than it was alone. */
#define THREAD_HEADROOM 1.5

void calibration_init(struct calibration *calibration, const struct site *site)
{
	unsigned int brand[13] = { 0 };

	*calibration = (struct calibration){
		.nodes = site->nodes,
		.near_cpus = site->near_cpus,
		.cpus = site->cpus,
		.size_bytes = site->size_bytes,
		.tool = LINK_NONE,
		.peak_link_per_s = NAN,
	};
	for (unsigned int leaf = 0, *part = brand; leaf < 3; leaf++, part += 4)
		__get_cpuid(CPUID_BRAND + leaf, part, part + 1, part + 2, part + 3);
	memcpy(calibration->processor, brand, sizeof(brand));
}

bool calibration_of_model(struct calibration *calibration, const struct site *site)
{
	struct link_model model;

	if (link_model_read(&model, NULL) || model.bytes_per_s == NO_LIMIT)
		return false;
	calibration_init(calibration, site);
	calibration->modelled = true;
	calibration->peak_bytes_per_s =
		link_model_read_rate(&model, LBENCH_READ_PERCENT) * 100 / LBENCH_READ_PERCENT;
	calibration->mid_bytes_per_s = calibration->peak_bytes_per_s / 2;
	calibration->mid_loi = 50;
	/* Unknown, so that every CPU gets a thread. */
	calibration->thread_bytes_per_s = 1;
	return true;
}

bool calibration_fits(const struct calibration *calibration, const struct site *site)
{
	struct calibration here;

	calibration_init(&here, site);
	return !calibration->busy && strcmp(calibration->processor, here.processor) == 0 &&
	       idset_equal(&calibration->nodes, &here.nodes) &&
	       idset_equal(&calibration->near_cpus, &here.near_cpus) &&
	       idset_within(&here.cpus, &calibration->cpus) &&
	       calibration->size_bytes == here.size_bytes;
}

/* The line from the origin through (@mid_x, @mid_y) to (@end_x, @end_y) and beyond, at @x. */
static double along_curve(double x, double mid_x, double mid_y, double end_x, double end_y)
{
	if (x <= mid_x)
		return x * mid_y / mid_x;
	return mid_y + (x - mid_x) * (end_y - mid_y) / (end_x - mid_x);
}

double calibration_rate(const struct calibration *calibration, double loi)
{
	return along_curve(loi, calibration->mid_loi, calibration->mid_bytes_per_s, 100,
			   calibration->peak_bytes_per_s);
}

double calibration_loi(const struct calibration *calibration, double bytes_per_s)
{
	return along_curve(bytes_per_s, calibration->mid_bytes_per_s, calibration->mid_loi,
			   calibration->peak_bytes_per_s, 100);
}

unsigned int calibration_threads(const struct calibration *calibration, double loi)
{
	double needed = calibration_rate(calibration, loi) / calibration->thread_bytes_per_s;

	return fmin(ceil(THREAD_HEADROOM * needed), idset_count(&calibration->cpus));
}

struct basis_text calibration_basis(const struct calibration *calibration)
{
	struct basis_text text;

	if (calibration->modelled)
		snprintf(text.s, sizeof(text.s), "the modelled link, of %s",
			 rate_text(calibration->peak_bytes_per_s / 2).s);
	else if (calibration->tool == LINK_NONE)
		snprintf(text.s, sizeof(text.s), "lbench's own bytes, %s at the peak",
			 rate_text(calibration->peak_bytes_per_s).s);
	else if (calibration->tool == LINK_PCM_NUMA)
		snprintf(text.s, sizeof(text.s),
			 "remote accesses from pcm-numa, %.0f a second at the peak",
			 calibration->peak_link_per_s);
	else
		snprintf(text.s, sizeof(text.s), "link bytes from %s, %s at the peak",
			 link_tool_name(calibration->tool),
			 rate_text(calibration->peak_link_per_s).s);
	return text;
}

static const char *link_key(bool accesses)
{
	return accesses ? "peak_remote_accesses_per_s" : "peak_link_bytes_per_s";
}

json_object *calibration_to_json(const struct calibration *calibration)
{
	bool accesses = calibration->tool == LINK_PCM_NUMA;
	json_object *object = json_object_new_object();

	json_put_u64(object, SCHEMA_KEY, SCHEMA);
	json_put_text(object, "processor", calibration->processor);
	json_put_idset(object, "nodes", &calibration->nodes);
	json_put_idset(object, "near_cpus", &calibration->near_cpus);
	json_put_idset(object, "cpus", &calibration->cpus);
	json_put_u64(object, "size_bytes", calibration->size_bytes);
	json_put_bool(object, "busy", calibration->busy);
	json_put_double(object, "thread_bytes_per_s", round(calibration->thread_bytes_per_s));
	json_put_double(object, "peak_bytes_per_s", round(calibration->peak_bytes_per_s));
	json_put_double(object, "mid_bytes_per_s", round(calibration->mid_bytes_per_s));
	json_put_double(object, "mid_loi", calibration->mid_loi);
	json_put_text(object, "loi_basis", calibration_basis(calibration).s);
	json_put_text(object, "link", link_tool_name(calibration->tool));
	json_put_double(object, link_key(accesses), round(calibration->peak_link_per_s));
	json_put_null(object, link_key(!accesses));
	json_put_text(object, "reason", calibration->reason[0] ? calibration->reason : NULL);
	return object;
}

static void from_json(struct calibration *calibration, json_object *object)
{
	enum link_tool tool = LINK_PERF;

	while (tool < LINK_NONE && strcmp(link_tool_name(tool), json_get_text(object, "link")) != 0)
		tool++;
	*calibration = (struct calibration){
		.nodes = json_get_idset(object, "nodes"),
		.near_cpus = json_get_idset(object, "near_cpus"),
		.cpus = json_get_idset(object, "cpus"),
		.size_bytes = json_get_u64(object, "size_bytes"),
		.busy = json_object_get_boolean(json_get(object, "busy")),
		.thread_bytes_per_s = json_get_double(object, "thread_bytes_per_s"),
		.peak_bytes_per_s = json_get_double(object, "peak_bytes_per_s"),
		.mid_bytes_per_s = json_get_double(object, "mid_bytes_per_s"),
		.mid_loi = json_get_double(object, "mid_loi"),
		.tool = tool,
		.peak_link_per_s = json_get_double(object, link_key(tool == LINK_PCM_NUMA)),
	};
	snprintf(calibration->processor, sizeof(calibration->processor), "%s",
		 json_get_text(object, "processor"));
	snprintf(calibration->reason, sizeof(calibration->reason), "%s",
		 json_get_text(object, "reason"));
}

/* The curve has to rise, to be read in both directions. A missing figure fails every test. */
static bool is_sound(const struct calibration *calibration)
{
	return isfinite(calibration->thread_bytes_per_s) && calibration->thread_bytes_per_s > 0 &&
	       isfinite(calibration->peak_bytes_per_s) && calibration->mid_bytes_per_s > 0 &&
	       calibration->mid_bytes_per_s < calibration->peak_bytes_per_s &&
	       calibration->mid_loi > 0 && calibration->mid_loi < 100;
}

int calibration_load(struct calibration *calibration, const char *file)
{
	json_object *object = NULL;
	struct stat status;
	uint64_t schema;

	if (stat(file, &status) || (S_ISREG(status.st_mode) && !status.st_size))
		return 0;
	if (access(file, R_OK))
		return fail("cannot read %s: %m; name another file with --calibration", file);
	if (S_ISREG(status.st_mode) && status.st_size < (off_t)MIB)
		object = json_load(file);
	schema = json_get_u64(object, SCHEMA_KEY);
	from_json(calibration, object);
	json_object_put(object);
	if (!schema)
		return fail(
			"%s is not a calibration; remove it, or name another with --calibration",
			file);
	return schema == SCHEMA && is_sound(calibration);
}

int calibration_prepare(const char *file)
{
	struct path copy = path("%s", file);
	const char *folder = dirname(copy.s);

	if ((mkdir(folder, 0755) && errno != EEXIST) || access(folder, W_OK | X_OK))
		return fail("cannot write in %s: %m; use sudo, or name a file with --calibration",
			    folder);
	return 0;
}

int calibration_save(const struct calibration *calibration, const char *file)
{
	json_object *object OWNED_JSON = calibration_to_json(calibration);

	return calibration_prepare(file) ?: json_save(object, file);
}
