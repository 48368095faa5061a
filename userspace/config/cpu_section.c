// SPDX-License-Identifier: MIT
#include "config/cpu_section.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "config/cpu_model.h"

enum {
	VENDOR,
	FAMILY,
	MODELS,
	STEPPINGS,
	SEPARATES
};

const char *const cpu_keys[] = { "vendor", "family", "models", "steppings", "separates", NULL };

static int parse_separation(const char *text, enum separation *separation)
{
	static const char *const names[] = { [SEPARATES_SOCKETS] = "sockets",
					     [SEPARATES_NODES] = "nodes",
					     [SEPARATES_UNSPLIT_SOCKETS] = "unsplit-sockets" };

	for (*separation = SEPARATES_SOCKETS; *separation < ARRAY_SIZE(names); ++*separation)
		if (strcasecmp(text, names[*separation]) == 0)
			return 0;
	return fail("'%s' is not known here; give one of: sockets, nodes, unsplit-sockets", text);
}

int cpu_section_parse(const char *file, const struct ini_value *values, struct cpu_range *range)
{
	int line = ini_first_line(values, NR_CPU_KEYS);

	*range = (struct cpu_range){ 0 };
	if (!line)
		return 0;
	for (int key = VENDOR; key <= MODELS; key++)
		if (!values[key].line)
			return fail_at(file, line, "[cpu] has no '%s'; take it from /proc/cpuinfo",
				       cpu_keys[key]);
	memcpy(range->vendor, values[VENDOR].text, sizeof(range->vendor));
	if (ini_parse_number(values[FAMILY].text, &range->family))
		return fail_at(file, values[FAMILY].line, "%s", last_error());
	if (ini_parse_ids(values[MODELS].text, range->models))
		return fail_at(file, values[MODELS].line, "%s", last_error());
	if (!values[STEPPINGS].line)
		memset(range->steppings, true, sizeof(range->steppings));
	else if (ini_parse_ids(values[STEPPINGS].text, range->steppings))
		return fail_at(file, values[STEPPINGS].line, "%s", last_error());
	if (values[SEPARATES].line && parse_separation(values[SEPARATES].text, &range->separation))
		return fail_at(file, values[SEPARATES].line, "%s", last_error());
	return 0;
}

static bool fits(const struct cpu_range *range, const struct cpu_model *cpu)
{
	return strcasecmp(range->vendor, cpu->vendor) == 0 && range->family == cpu->family &&
	       cpu->model <= INI_MAX_ID && range->models[cpu->model] &&
	       cpu->stepping <= INI_MAX_ID && range->steppings[cpu->stepping];
}

static int choose(const struct cpu_files *files, const glob_t *found, const struct cpu_model *cpu,
		  struct path *chosen)
{
	chosen->s[0] = '\0';
	for (size_t i = 0; i < found->gl_pathc; i++) {
		struct cpu_range range;

		if (files->read_range(found->gl_pathv[i], &range))
			return -1;
		if (!fits(&range, cpu))
			continue;
		if (chosen->s[0])
			return fail("both %s and %s fit this CPU; narrow the [cpu] of one",
				    chosen->s, found->gl_pathv[i]);
		*chosen = path("%s", found->gl_pathv[i]);
	}
	if (!chosen->s[0])
		return fail("no %s fits %s family %#" PRIx64 " model %#" PRIx64 " stepping %" PRIu64
			    "; write one, and give it to '%s FILE'",
			    files->kind, cpu->vendor, cpu->family, cpu->model, cpu->stepping,
			    files->flag);
	return 0;
}

int cpu_files_find(const struct cpu_files *files, struct path *chosen)
{
	struct cpu_model cpu;
	glob_t found;
	int result;

	if (cpu_model_read(&cpu) || ini_files_shipped(files->folder, &found))
		return -1;
	result = choose(files, &found, &cpu, chosen);
	globfree(&found);
	return result;
}
