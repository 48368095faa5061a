// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "link/command.h"
#include "machine/link_counters.h"

struct link_pmu {
	const char *name;
	const char *events[3];
};

/* Data flits, by raw code: perf scales some of its aliases, and which ones varies by version. */
static const struct link_pmu link_pmus[] = {
	{ "uncore_upi",
	  { "uncore_upi/event=0x02,umask=0x0f,name=upi_tx/",
	    "uncore_upi/event=0x03,umask=0x0f,name=upi_rx/" } },
	{ "uncore_qpi",
	  { "uncore_qpi/event=0x00,umask=0x02,name=qpi_tx/",
	    "uncore_qpi/event=0x102,umask=0x08,name=qpi_rx_drs/",
	    "uncore_qpi/event=0x103,umask=0x04,name=qpi_rx_ncb/" } },
};

static const struct link_pmu *find_link_pmu(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_pmus); i++)
		if (machine_has_pmu(link_pmus[i].name))
			return &link_pmus[i];
	record_error(
		"the kernel lists no UPI or QPI counters, which take a bare-metal Intel server");
	return NULL;
}

int collector_find(enum link_tool tool, struct path *program)
{
	if (tool == LINK_PERF && !find_link_pmu())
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
	const struct link_pmu *pmu = find_link_pmu();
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
	for (size_t i = 0; i < ARRAY_SIZE(pmu->events) && pmu->events[i]; i++)
		APPEND(command, "-e", pmu->events[i]);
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
