/* SPDX-License-Identifier: MIT */
/* The module's model of the link. All jobs share it. Changing it takes root and the state lock. */
#ifndef TIEREMU_CONTROL_LINK_MODEL_H
#define TIEREMU_CONTROL_LINK_MODEL_H

#include "base/json.h"
#include "base/tiers.h"
#include "config/curve.h"
#include "config/peaks.h"

#define LINK_RATE TIEREMU_CONFIGFS "/link_bytes_per_s"
#define LINK_PEAKS TIEREMU_CONFIGFS "/link_peaks"

struct link_model {
	/* 0 leaves the link as it is, and NO_LIMIT turns the model off. */
	uint64_t bytes_per_s;
	/* With no points, one of a typical shape is used. */
	struct curve curve;
	/* With none, writes are free. */
	struct peaks peaks;
};

struct link_load {
	/* In percent of the bandwidth. */
	uint64_t carried;
	uint64_t offered;
	uint64_t added_ns;
	uint64_t read_percent;
};

/* @load may be NULL. */
int link_model_read(struct link_model *model, struct link_load *load);
/* Until it is set again, or the module goes. */
int link_model_set(const struct link_model *model);
/* Until link_model_return(). Refused if it would change the link under any job but @job. */
int link_model_set_for_job(const struct link_model *model, const char *job);
/* Does nothing while there is a job, other than a Slurm step's own. */
int link_model_return(void);

/* The most that reads get at a mix. */
double link_model_read_rate(const struct link_model *model, uint64_t read_percent);

/* Adds bytes_per_s, null with no model, curve and peaks. */
void link_model_to_json(const struct link_model *model, json_object *object);

#endif
