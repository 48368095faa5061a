// SPDX-License-Identifier: MIT
/* The traffic on the link between the sockets. The helper captures it, since that needs root. */
#include <math.h>

#include "job/recorder.h"

static void settings_to_json(const struct run *run, json_object *settings)
{
	json_put_text(settings, "link", link_tool_name(run->request.link));
}

static void to_json(const struct run *run, const void *unused, json_object *result)
{
	(void)unused;
	link_totals_to_json(&run->outcome.link, json_put_object(result, "link"));
}

static struct path link_text(const struct link_totals *link)
{
	if (!isnan(link_payload_bytes(link)))
		return path("%s by %s", rate_text(link_payload_bytes(link) / link->covered_s).s,
			    link_tool_name(link->tool));
	if (!isnan(link->remote_accesses))
		return path("%.0f remote and %.0f local accesses by %s", link->remote_accesses,
			    link->local_accesses, link_tool_name(link->tool));
	return path("no figures: %s", link->reason);
}

static void print(FILE *stream, const struct run *run, json_object *result)
{
	if (run->request.link != LINK_NONE)
		print_row(stream, "link traffic", "", link_text(&run->outcome.link).s);
	if (!json_object_get_boolean(json_get(json_get(result, "machine"), "link_is_real")) &&
	    json_get(json_get(result, "machine"), "layout"))
		fputs("  Both tiers are on one socket, so the link between them is not real.\n",
		      stream);
}

const struct recorder link_recorder = { .settings_to_json = settings_to_json,
					.to_json = to_json,
					.print = print };
