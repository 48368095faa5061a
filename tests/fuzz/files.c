// SPDX-License-Identifier: MIT
/* Tier and CPU files, and the rows of link collectors. */
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "claim.h"
#include "config/cpu_file.h"
#include "config/tier_file.h"
#include "link/reader.h"

static int fd;
static struct path file;

static void save(const void *data, size_t size)
{
	if (!fd) {
		fd = memfd_create("input", 0);
		file = path("/proc/self/fd/%d", fd);
	}
	CLAIM(pwrite(fd, data, size, 0) == (ssize_t)size && !ftruncate(fd, size));
}

/* What each reader of INI files made of the input, or why it refused it. */
struct readings {
	struct tier_file tier;
	struct cpu_file pmu;
	struct cpu_file events;
	struct line refusals[3];
};

static bool reads(int result, struct line *refusal)
{
	size_t length = strlen(file.s);

	*refusal = printable(took(result) ? "" : last_error());
	if (result)
		CLAIM(strncmp(refusal->s, file.s, length) == 0 && refusal->s[length] == ':' &&
		      strtol(refusal->s + length + 1, NULL, 10) > 0);
	return !result;
}

static void check_tier(const struct tier_file *tier)
{
	CLAIM(tier->latency_ns || tier->bytes_per_s);
	CLAIM(tier->latency_ns <= (tier->paged ? 100 * NS_PER_MS : 100 * NS_PER_US));
	CLAIM(!tier->latency_ns == !tier->latency_line);
	CLAIM(tier->bytes_per_s <= MAX_LINK_BYTES_PER_S);
	CLAIM(tier->bytes_per_s || !(tier->curve.count || tier->peaks.count));
	CLAIM(tier->peaks.count <= MAX_PEAKS);
}

static void check_event(const struct pmu_event *event)
{
	if (event->type == PERF_TYPE_BREAKPOINT)
		CLAIM(event->bp_type && event->config2 <= 8 && !(event->config1 % event->config2));
	else
		CLAIM(!event->bp_type);
}

static void check_pmu(const struct cpu_file *pmu)
{
	uint32_t roles = 0;

	for (int role = 0; role < NR_PMU_ROLES; role++) {
		check_event(&pmu->sensor_events[role]);
		roles |= (uint32_t)pmu->sensor_events[role].present << role;
	}
	CLAIM(formula_can_sense(roles));
}

static void check_events(const struct cpu_file *events)
{
	for (int role = 0; role < NR_ROLES; role++) {
		const struct role_event *event = &events->roles[role];

		check_event(&event->code);
		/* It becomes part of a path in sysfs. */
		CLAIM(!strpbrk(event->pmu, "/."));
		CLAIM(role == ROLE_SAMPLE || !event->period);
	}
}

static void read_ini(struct readings *got)
{
	if (reads(tier_load(file.s, &got->tier), &got->refusals[0]))
		check_tier(&got->tier);
	if (reads(cpu_file_load(file.s, FOR_SENSOR, &got->pmu), &got->refusals[1]))
		check_pmu(&got->pmu);
	if (reads(cpu_file_load(file.s, FOR_PROFILER, &got->events), &got->refusals[2]))
		check_events(&got->events);
}

static void check_alike(const struct readings *a, const struct readings *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->refusals); i++)
		CLAIM(strcmp(a->refusals[i].s, b->refusals[i].s) == 0);
	CLAIM(a->tier.latency_ns == b->tier.latency_ns);
	CLAIM(a->tier.bytes_per_s == b->tier.bytes_per_s);
	CLAIM(memcmp(&a->tier.curve, &b->tier.curve, sizeof(a->tier.curve)) == 0);
	for (int role = 0; role < NR_PMU_ROLES; role++)
		CLAIM(a->pmu.sensor_events[role].config == b->pmu.sensor_events[role].config);
	for (int role = 0; role < NR_ROLES; role++)
		CLAIM(a->events.roles[role].code.config == b->events.roles[role].code.config);
}

/* With a byte-order mark, and CRLF for the end of each line. */
static void save_as_windows_does(const uint8_t *data, size_t size)
{
	char *text = malloc(sizeof(BOM) + 2 * size), *to = stpcpy(text, BOM);

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n' && to[-1] != '\r')
			*to++ = '\r';
		*to++ = data[i];
	}
	save(text, to - text);
	free(text);
}

static bool is_amount(double value)
{
	return isfinite(value) && value >= 0;
}

static void check_rows(enum link_tool tool, unsigned long skip)
{
	struct link_request request = { .interval_ns = NS_PER_S, .data_fd = fd };
	struct link_sums sums;

	CLAIM(TAKES(link_sum(tool, &request, skip, &sums)));
	CLAIM(is_amount(sums.covered_s) && is_amount(sums.zero_s) && is_amount(sums.blank_s));
	CLAIM(is_amount(sums.wrapped_s));
	for (int i = 0; i < 2; i++) {
		CLAIM(isnan(sums.figures[i]) || is_amount(sums.figures[i]));
		CLAIM(isnan(sums.figures[i]) || sums.samples > skip);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* A reader of rows is slow to set up, so it gets only what may be its collector's. */
	static const char *const marks[] = {
		[LINK_PERF] = "pi_tx", [LINK_PCM] = "Date", [LINK_PCM_NUMA] = "Core,"
	};
	static struct readings plain, resaved;

	save(data, size);
	for (enum link_tool tool = LINK_PERF; tool < LINK_NONE; tool++) {
		if (memmem(data, size, marks[tool], strlen(marks[tool]))) {
			check_rows(tool, size % 2);
			return 0;
		}
	}
	read_ini(&plain);
	if (size < strlen(BOM) || memcmp(data, BOM, strlen(BOM)) != 0) {
		save_as_windows_does(data, size);
		read_ini(&resaved);
		check_alike(&plain, &resaved);
	}
	return 0;
}
