// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "link/command.h"
#include "machine/link_counters.h"

int collector_find(enum link_tool tool, struct path *program)
{
	if (tool == LINK_PERF && !machine_link_pmu())
		return -1;
	if (process_find(link_tool_name(tool), program))
		return 0;
	return fail("not installed; install the package %s",
		    tool == LINK_PERF ? "linux-perf" : "pcm");
}

/* @words ends with NULL. */
static void append(struct collector_command *command, const char *const *words)
{
	const char **end = command->argv;

	while (*end)
		end++;
	while (*words)
		*end++ = *words++;
}

#define APPEND(command, ...) append(command, (const char *[]){ __VA_ARGS__, NULL })

static int perf_command(const struct link_request *request, struct collector_command *command)
{
	const struct link_pmu *pmu = machine_link_pmu();
	struct idset cpus;

	if (!pmu)
		return -1;
	/* Newer perf counts nothing on a CPU that is not in the PMU's own mask. */
	cpus = machine_pmu_cpus(pmu->name, request->near_cpu);
	if (!idset_count(&cpus))
		return fail("%s does not cover the socket of CPU %d; bring that CPU online",
			    pmu->name, request->near_cpu);
	command->cpus = idset_text(&cpus);
	snprintf(command->interval, sizeof(command->interval), "%" PRIu64,
		 request->interval_ns / NS_PER_MS);
	APPEND(command, "stat", "-a", "-C", command->cpus.s, "--per-socket", "-I",
	       command->interval, "-x", ";", "--log-fd", "1");
	for (size_t i = 0; i < pmu->nr_events; i++) {
		const struct link_event *event = &pmu->events[i];

		snprintf(command->events[i], sizeof(command->events[i]),
			 "%s/event=0x%02x,umask=0x%02x,name=%s/", pmu->name, event->event,
			 event->umask, event->name);
		APPEND(command, "-e", command->events[i]);
	}
	return 0;
}

/* PCM exits on an option that it does not know, and --help exits 1 as well. */
static bool help_lists(const char *program, const char *option)
{
	int fd = memfd_create("help", MFD_CLOEXEC);
	char help[16384] = "";
	bool listed;

	if (fd < 0)
		return false;
	process_run((const char *[]){ program, "--help", NULL }, fd);
	listed = pread(fd, help, sizeof(help) - 1, 0) > 0 && strstr(help, option);
	close(fd);
	return listed;
}

int collector_command(enum link_tool tool, const struct link_request *request,
		      struct collector_command *command)
{
	*command = (struct collector_command){ .argv = { command->program.s } };
	if (collector_find(tool, &command->program))
		return -1;
	if (tool == LINK_PERF)
		return perf_command(request, command);

	snprintf(command->interval, sizeof(command->interval), "%g",
		 (double)request->interval_ns / NS_PER_S);
	APPEND(command, command->interval, "-csv");
	if (tool == LINK_PCM_NUMA) {
		command->ready_message = "Update every";
		return 0;
	}
	APPEND(command, "-nc");
	if (help_lists(command->program.s, " -f "))
		APPEND(command, "-f");
	else /* Before 202212. It names the CPU once the counters are programmed. */
		command->ready_message = "\"Intel(r) microarchitecture codename";
	return 0;
}
