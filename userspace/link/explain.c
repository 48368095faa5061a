// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/units.h"
#include "link/explain.h"

#define MAX_QUOTE 160

struct cause {
	const char *fragment;
	const char *meaning;
	/* Without root, that is the likelier cause of the same message. */
	bool needs_root;
};

#define NO_MSR \
	"it cannot reach the CPU's registers; run 'modprobe msr', and check that Secure Boot does not lock the kernel down"
#define REFUSED \
	"the kernel refused its events; check kernel.perf_event_paranoid and any container's limits"

/* The first match wins: PCM follows most refusals with a misleading one about MSRs. */
static const struct cause exits[] = {
	{ "unsupported processor",
	  "PCM does not support this processor; it takes an Intel CPU, and a recent one takes a recent PCM",
	  false },
	{ "does not support your processor",
	  "it does not support this processor; it takes a Xeon server, and Emerald or Granite Rapids takes PCM 202401 or 202502",
	  false },
	{ "vPMU is not enabled",
	  "this virtual machine has no performance counters; use bare metal, or enable the hypervisor's vPMU",
	  false },
	{ "occupied by other application",
	  "another program holds the performance counters; stop that profiler or monitor first",
	  false },
	{ "can't open MSR handle", NO_MSR, true },
	{ "no MSR or PCI CFG space access", NO_MSR, true },
	{ "Linux Perf: Error when programming", REFUSED, true },
	{ "perf_event_paranoid", REFUSED, true },
	{ "Cannot find PMU", "it does not know the kernel's link counters; install a newer perf",
	  false },
	{ "perf not found for kernel",
	  "it is not installed for this kernel; install the kernel's linux-tools package", false },
};

static const struct cause no_links[] = {
	{ "Marking core",
	  "a cpuset hides a socket from it; start it outside the container or batch job", false },
	{ "Num sockets: 1\n",
	  "it sees one socket, and so no link; keep a far CPU online with 'tieremu up --remote-cpus keep-one'",
	  false },
	{ "Can not access server uncore PCI",
	  "it cannot reach the link counters in PCI space; use --link perf or pcm-numa", false },
	{ "Error on programming PMU", "the kernel refused its link events; use --link pcm-numa",
	  false },
	{ "LL monitoring device",
	  "the BIOS hides the link counters; enable its performance monitoring devices, or use --link pcm-numa",
	  false },
};

static const struct cause *match(const char *log, const struct cause *causes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasestr(log, causes[i].fragment))
			return &causes[i];
	return NULL;
}

/* PCM's exception says more than the clean-up messages after it. Otherwise, the last line. */
static const char *telling_line(const char *log)
{
	const char *exception = strstr(log, "PCM ERROR"), *line = log + strlen(log);

	if (exception)
		return exception;
	while (line > log && isspace((unsigned char)line[-1]))
		line--;
	while (line > log && line[-1] != '\n')
		line--;
	return line;
}

int explain_exit(const char *log, int status, bool as_root)
{
	const struct cause *cause = match(log, exits, ARRAY_SIZE(exits));
	const char *line = telling_line(log);
	int length = strcspn(line, "\n");

	if (WIFSIGNALED(status))
		return fail("it was ended by signal %d (%s)", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	if (status == 0)
		return fail("something else stopped it");
	if (cause && cause->needs_root && !as_root)
		return fail("reading the counters takes root; run this with sudo");
	if (cause)
		return fail("%s", cause->meaning);
	return fail("it exited with status %d, saying '%.*s'; try another --link",
		    WEXITSTATUS(status), length < MAX_QUOTE ? length : MAX_QUOTE, line);
}

const char *explain_no_links(const char *log)
{
	const struct cause *cause = match(log, no_links, ARRAY_SIZE(no_links));

	return cause ? cause->meaning : "it shows no link traffic; use --link perf or pcm-numa";
}
