// SPDX-License-Identifier: MIT
#include "machine/sensor.h"

#include <inttypes.h>

#include "base/error.h"
#include "machine/module.h"
#include "machine/perf.h"
#include "machine/separation.h"

#define EVENTS TIEREMU_CONFIGFS "/pmu_events"

const char *sensor_name(enum sensor sensor)
{
	return (const char *[]){ "auto", "pmu", "pagetable" }[sensor];
}

static int find_events(struct cpu_file *pmu)
{
	if (!exists(sys_path("/sys/bus/event_source/devices/cpu").s))
		return fail("there is no PMU, as in most virtual machines");
	return cpu_file_find(FOR_SENSOR, pmu);
}

int sensor_prepare_events(struct cpu_file *pmu, const struct tiers *tiers)
{
	if (!pmu->file.s[0] && find_events(pmu))
		return -1;
	for (int role = 0; role < NR_PMU_ROLES; role++)
		if (perf_check_mask(&pmu->sensor_events[role]))
			return -1;
	return separation_check_local(pmu->separation, tiers);
}

static int set_formula(const struct formula *formula)
{
	return write_attribute(TIEREMU_CONFIGFS "/pmu_formula",
			       path("%u %u %u %u", formula->demand_hidden_ns,
				    formula->stream_hidden_ns, formula->load_hidden_ns,
				    formula->lines_in_flight)
				       .s);
}

int sensor_set_events(const struct cpu_file *pmu)
{
	static const char *const roles[] = { PMU_ROLE_NAMES };
	struct path text = { "" };

	for (int role = 0; pmu && role < NR_PMU_ROLES; role++) {
		const struct pmu_event *event = &pmu->sensor_events[role];

		if (event->present)
			text = path("%s%s %x %" PRIx64 " %" PRIx64 " %" PRIx64 " %x\n", text.s,
				    roles[role], event->type, event->config, event->config1,
				    event->config2, event->bp_type);
	}
	return write_attribute(EVENTS, text.s) ?: pmu ? set_formula(&pmu->constants.formula) : 0;
}

enum sensor sensor_default(void)
{
	char text[16];

	return !read_text(sys_path(EVENTS).s, text, sizeof(text)) && text[0] ? SENSOR_PMU
									     : SENSOR_PAGETABLE;
}

bool counters_can_load_link(void)
{
	struct cpu_file events;

	return sensor_default() == SENSOR_PMU &&
	       (cpu_file_find(FOR_PROFILER, &events) || !events.roles[ROLE_REMOTE_LINES].caveat[0]);
}

enum sensor sensor_for_link(const struct link_model *asked)
{
	struct link_model link = *asked;

	if (sensor_default() != SENSOR_PMU)
		return SENSOR_PAGETABLE;
	if ((!link.bytes_per_s && link_model_read(&link, NULL)) || link.bytes_per_s == NO_LIMIT)
		return SENSOR_PMU;
	return counters_can_load_link() ? SENSOR_PMU : SENSOR_PAGETABLE;
}
