// SPDX-License-Identifier: MIT
#include "cli/change.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/units.h"
#include "job/describe.h"

int finish_change(const char *name, const struct shrinkage *shrinkage, json_object *json)
{
	struct job_view view = { .live = true };

	if (job_read_limits(name, &view.limits) || job_read_stats(name, &view.stats)) {
		json_object_put(json);
		return report_error(EXIT_FAILURE);
	}
	view.sensor = job_sensor(name);
	view.highest_cap_bytes = view.limits.local_bytes;
	if (shrinkage->excess_bytes > CAP_SLACK_BYTES)
		warning("%s above the cap could not be moved: it is pinned, or no process of the job maps it",
			size_text(shrinkage->excess_bytes).s);

	if (json) {
		json_put_text(json, "name", name);
		json_put_u64(json, "moved_bytes", shrinkage->moved_bytes);
		json_put_u64(json, "excess_bytes", shrinkage->excess_bytes);
		limits_to_json(&view.limits, json_put_object(json, "settings"));
		job_to_json(&view, json);
		json_print_and_free(json);
		return EXIT_SUCCESS;
	}
	printf("job %s\n", name);
	print_job(stdout, &view);
	if (shrinkage->moved_bytes)
		printf("Moved %s to the remote tier.\n", size_text(shrinkage->moved_bytes).s);
	return EXIT_SUCCESS;
}
