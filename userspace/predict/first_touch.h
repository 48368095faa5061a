/* SPDX-License-Identifier: MIT */
/* Which of a profiled program's accesses a cap would leave remote. */
#ifndef TIEREMU_FIRST_TOUCH_H
#define TIEREMU_FIRST_TOUCH_H

#include "base/json.h"

/* With @local_share of its peak local. @profile is a run.json. */
double remote_access_share(json_object *profile, double local_share);

#endif
