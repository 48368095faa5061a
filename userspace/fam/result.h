/* SPDX-License-Identifier: MIT */
/* What the model found: as JSON, as a table, and as a folder. The keys are a public interface. */
#ifndef TIEREMU_FAM_RESULT_H
#define TIEREMU_FAM_RESULT_H

#include "fam/model.h"

/* Adds the figures to @result, and to its array "warnings". */
void fam_put_figures(const struct model *model, json_object *result);
void fam_warn(json_object *result, const char *text);

void fam_print(json_object *result);

/* Before the work: fails if the folder holds results, or cannot be written. */
int fam_check_folder(const char *folder);
/* fam.json, and a tier file for each design. After a failure, none is left. */
int fam_save(json_object *result, const char *folder);

#endif
