// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/subprocess.h"
#include "base/units.h"
#include "machine/journal.h"
#include "machine/link_counters.h"
#include "machine/link_model.h"
#include "machine/module.h"
#include "machine/perf.h"
#include "machine/sensor.h"

#define LINK_EVENTS TIEREMU_CONFIGFS "/link_events"
#define CPUS "/sys/devices/system/cpu"
/* Of its entries in the journal. */
#define OWNER "pcm"

/* PCM restores the first only if it exits cleanly, and the second never. */
static const char *const pcm_settings[] = {
	"/proc/sys/kernel/nmi_watchdog",
	"/sys/module/msr/parameters/allow_writes",
};

/* Data flits, by raw code: perf scales some of its aliases, and which ones varies by version. */
static const struct link_pmu link_pmus[] = {
	{ "uncore_upi", 9, 2, { { "upi_tx", true, 0x02, 0x0f }, { "upi_rx", false, 0x03, 0x0f } } },
	{ "uncore_qpi",
	  8,
	  3,
	  { { "qpi_tx", true, 0x00, 0x02 },
	    { "qpi_rx_drs", false, 0x102, 0x08 },
	    { "qpi_rx_ncb", false, 0x103, 0x04 } } },
};

int machine_sockets(void)
{
	struct idset sockets = { 0 };
	uint64_t id;

	for_each_line(line, sys_path("/proc/cpuinfo").s)
		if (find_field(line.text, "physical id", &id) && id < IDSET_MAX)
			idset_add(&sockets, id);
	return idset_count(&sockets);
}

bool machine_has_counted_job(void)
{
	glob_t sensors OWNED_GLOB = { 0 };
	bool found = false;
	char text[16];

	glob(sys_path(TIEREMU_CONFIGFS "/jobs/*/sensor").s, 0, NULL, &sensors);
	for (size_t i = 0; !found && i < sensors.gl_pathc; i++)
		found = !read_text(sensors.gl_pathv[i], text, sizeof(text)) &&
			strcmp(text, sensor_name(SENSOR_PMU)) == 0;
	return found;
}

static bool has_text(const char *file)
{
	char text[1024];

	return !read_text(sys_path("%s", file).s, text, sizeof(text)) && text[0];
}

bool machine_counts_mix(void)
{
	return has_text(LINK_EVENTS) && has_text(LINK_PEAKS);
}

/* The kernel lists a PMU for each link, and all have the same CPUs. */
static struct path first_link_cpumask(const char *pmu)
{
	return sys_path(PMU_FOLDER "/%s_0/cpumask", pmu);
}

const struct link_pmu *machine_link_pmu(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_pmus); i++)
		if (exists(first_link_cpumask(link_pmus[i].name).s))
			return &link_pmus[i];
	record_error(
		"the kernel lists no UPI or QPI counters, which take a bare-metal Intel server");
	return NULL;
}

static int socket_of(int cpu)
{
	uint64_t id;

	return read_u64(sys_path(CPUS "/cpu%d/topology/physical_package_id", cpu).s, &id) ? -1
											  : (int)id;
}

struct idset machine_pmu_cpus(const char *pmu, int cpu)
{
	struct idset readers, near = { 0 };
	int socket = socket_of(cpu);

	if (socket < 0 || read_idset(first_link_cpumask(pmu).s, &readers))
		return near;
	idset_for_each(reader, &readers)
		if (socket_of(reader) == socket)
			idset_add(&near, reader);
	return near;
}

/* QPI's format has the ninth bit of the event at bit 21. */
static unsigned int config_of(const struct link_event *event)
{
	return (event->event & 0xff) | event->umask << 8 | event->event >> 8 << 21;
}

int machine_offer_link_events(int cpu)
{
	const struct link_pmu *pmu = machine_link_pmu();
	struct idset readers = pmu ? machine_pmu_cpus(pmu->name, cpu) : (struct idset){ 0 };
	struct path text = { "" };
	size_t count = 0;
	uint64_t type;

	idset_for_each(reader, &readers)
		for (int link = 0;
		     !read_u64(sys_path(PMU_FOLDER "/%s_%d/type", pmu->name, link).s, &type);
		     link++)
			for (size_t i = 0; i < pmu->nr_events; i++, count++)
				text = path("%s%s %" PRIx64 " %x %d %u\n", text.s,
					    pmu->events[i].outward ? "out" : "in", type,
					    config_of(&pmu->events[i]), reader,
					    pmu->flits_per_line);
	return count && count <= MAX_LINK_EVENTS ? write_attribute(LINK_EVENTS, text.s) : 0;
}

static int refuse_if_pcm(const char *pid)
{
	char stat[128], name[16], state;

	if (read_text(sys_path("/proc/%s/stat", pid).s, stat, sizeof(stat)) ||
	    sscanf(stat, "%*s (%15[^)]) %c", name, &state) != 2 || state == 'Z')
		return 0;
	if (strcmp(name, "pcm") != 0 && strcmp(name, "pcm.x") != 0 && strncmp(name, "pcm-", 4) != 0)
		return 0;
	return fail("%s (process %s) is using the link counters; stop it first", name, pid);
}

static int refuse_running_pcm(void)
{
	DIR *processes = opendir(sys_path("/proc").s);
	struct dirent *entry;
	int result = 0;

	if (!processes)
		return 0;
	while (!result && (entry = readdir(processes)))
		if (isdigit((unsigned char)entry->d_name[0]))
			result = refuse_if_pcm(entry->d_name);
	closedir(processes);
	return result;
}

int machine_check_mix_counters(void)
{
	return has_text(LINK_EVENTS) ? refuse_running_pcm() : 0;
}

int counters_claim(struct counter_claim *claim)
{
	/* Every user can lock this folder, and no lock file is left behind. */
	struct path lock = sys_path(CPUS);

	*claim = (struct counter_claim){ .lock_fd = open(lock.s, O_RDONLY | O_CLOEXEC) };
	if (claim->lock_fd < 0)
		return fail("cannot open %s: %m; mount sysfs", lock.s);
	if (flock(claim->lock_fd, LOCK_EX | LOCK_NB))
		record_error("another capture is using the link counters; wait for it to end");
	else if (!refuse_running_pcm())
		return 0;
	close(claim->lock_fd);
	return -1;
}

static bool msr_should_be_loaded(void)
{
	char first_cpu[256];

	if (geteuid() != 0 || getenv("TIEREMU_SYSROOT") || exists("/sys/class/msr"))
		return false;
	return !read_text(sys_path("/proc/cpuinfo").s, first_cpu, sizeof(first_cpu)) &&
	       strstr(first_cpu, "GenuineIntel");
}

/* If the module does not load, PCM's own refusal is the message. */
static int load_msr(int log_fd)
{
	struct path modprobe;

	if (!msr_should_be_loaded() || !process_find("modprobe", &modprobe))
		return 0;
	if (journal_add_for(OWNER, UNDO_MODULE, "msr", NULL))
		return -1;
	process_run((const char *[]){ modprobe.s, "msr", NULL }, log_fd);
	return 0;
}

static int journal_changes(int log_fd)
{
	/* What a killed capture or an earlier collector left is not the machine's own state. */
	if (journal_undo_for(OWNER) || load_msr(log_fd))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(pcm_settings); i++) {
		struct path file = sys_path("%s", pcm_settings[i]);
		char value[16];

		if (!read_text(file.s, value, sizeof(value)) &&
		    journal_add_for(OWNER, UNDO_SETTING, file.s, value))
			return -1;
	}
	return 0;
}

int counters_prepare_for_pcm(struct counter_claim *claim, int log_fd)
{
	mode_t mask;
	int result;

	/* PCM can then change nothing either. */
	if (access(sys_path("/run").s, W_OK))
		return 0;
	/* The lock sets its own, and a recorded command must get the caller's. */
	mask = umask(022);
	claim->has_journalled = true;
	result = state_lock() ?: journal_changes(log_fd);
	state_unlock();
	umask(mask);
	return result;
}

static void undo_changes(void)
{
	mode_t mask = umask(022);

	if (state_lock() || journal_undo_for(OWNER))
		warning("PCM left a setting changed: %s; run 'sudo tieremu down'", last_error());
	state_unlock();
	umask(mask);
}

void counters_release(struct counter_claim *claim)
{
	if (claim->has_journalled)
		undo_changes();
	/* Closing is not enough if the caller has forked since. */
	flock(claim->lock_fd, LOCK_UN);
	close(claim->lock_fd);
}
