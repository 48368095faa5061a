// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "config/cpu_model.h"

int cpu_model_read(struct cpu_model *cpu)
{
	struct path file = sys_path("/proc/cpuinfo");
	const char *vendor;
	char text[1024];

	if (read_text(file.s, text, sizeof(text)))
		return -1;
	vendor = strstr(text, "vendor_id");
	if (!vendor || sscanf(vendor, "vendor_id : %15s", cpu->vendor) != 1 ||
	    !find_field(text, "cpu family", &cpu->family) ||
	    !find_field(text, "model", &cpu->model) ||
	    !find_field(text, "stepping", &cpu->stepping))
		return fail("%s names no x86 vendor, family, model and stepping; "
			    "choose the events with 'up --pmu FILE'",
			    file.s);
	return 0;
}
