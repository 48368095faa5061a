// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "cli/verbs.h"
#include "link/link.h"
#include "machine/cgroup.h"
#include "machine/kernel_tiering.h"
#include "machine/module.h"
#include "machine/sensor.h"

/* Each check leaves its finding as the last error, whatever it returns. */
enum verdict {
	GOOD,
	LIMITED,
	BAD
};
#define found(verdict, ...) (record_error(__VA_ARGS__), verdict)

static const char *const verdict_names[] = { "ok", "limited", "problem" };

static bool file_has(const char *file, const char *word)
{
	static char text[512 * 1024];

	return !read_text(sys_path("%s", file).s, text, sizeof(text)) && strstr(text, word);
}

static enum verdict check_topology(void)
{
	struct tier_plan plan = { 0 };
	bool up = !tiers_read(&plan.tiers);

	if (!up && plan_tiers(&plan))
		return BAD;
	record_error("local node %s, remote node %s%s", idset_text(&plan.tiers.local_nodes).s,
		     idset_text(&plan.tiers.remote_nodes).s, up ? ", up" : "");
	if (nodes_are_fake() || plan.layout == LAYOUT_ONE_SOCKET)
		return found(
			LIMITED,
			"%s; both are on one socket, so caps and latency work, but the link is not real",
			last_error());
	return GOOD;
}

static enum verdict check_cgroups(void)
{
	return cgroup_check() ? BAD : found(GOOD, "version 2, with memory and cpuset");
}

static enum verdict check_module(void)
{
	struct path file;

	if (module_loaded())
		return found(GOOD, "loaded");
	return module_find(NULL, &file) ? BAD : found(GOOD, "built for this kernel");
}

static enum verdict check_signing(void)
{
	if (file_has("/proc/sys/kernel/modules_disabled", "1"))
		return found(BAD, "kernel.modules_disabled is set; reboot without it");
	if (file_has("/sys/module/module/parameters/sig_enforce", "Y") ||
	    file_has("/sys/kernel/security/lockdown", "[integrity]") ||
	    file_has("/sys/kernel/security/lockdown", "[confidentiality]"))
		return found(
			LIMITED,
			"only signed modules load; sign tieremu.ko with sign-file, and enrol the key with mokutil");
	return found(GOOD, "unsigned modules load");
}

static enum verdict check_hooks(void)
{
	if (file_has("/sys/kernel/debug/kprobes/enabled", "0") ||
	    file_has("/proc/sys/kernel/ftrace_enabled", "0"))
		return found(
			BAD,
			"kprobes are off, so no cap would hold; set debugfs's kprobes/enabled and kernel.ftrace_enabled to 1");
	if (file_has("/proc/cmdline", "threadirqs"))
		return found(LIMITED, "with threadirqs, no latency can be added; boot without it");
	return found(GOOD, "nothing found in the way of the cap or the delay");
}

static enum verdict check_counters(void)
{
	struct tier_plan plan = { 0 };
	struct cpu_file pmu = { 0 };

	if (tiers_read(&plan.tiers))
		plan_tiers(&plan);
	if (sensor_prepare_events(&pmu, &plan.tiers))
		return found(LIMITED, "%s; remote accesses are estimated from page tables",
			     last_error());
	return found(GOOD, "'up' will try the events in %s", pmu.file.s);
}

static enum verdict check_tiering(void)
{
	struct tier_plan plan = { 0 };

	if (tiers_read(&plan.tiers) && plan_tiers(&plan))
		return found(LIMITED, "--policy kernel needs two nodes");
	if (kernel_tiering_check(&plan.tiers))
		return found(LIMITED, "for --policy kernel: %s", last_error());
	return found(GOOD, "the kernel can promote and demote, for --policy kernel");
}

static enum verdict check_link(void)
{
	enum link_tool tool;

	if (link_choose(LINK_AUTO, &tool))
		return LIMITED;
	return found(GOOD, "would try %s; 'sudo tieremu link record' shows whether it counts",
		     link_tool_name(tool));
}

static const struct {
	const char *name;
	enum verdict (*run)(void);
} checks[] = {
	{ "topology", check_topology }, { "cgroups", check_cgroups },
	{ "module", check_module },	{ "secure_boot", check_signing },
	{ "kernel", check_hooks },	{ "counters", check_counters },
	{ "link", check_link },		{ "tiering", check_tiering },
};

int cmd_doctor(int argc, char **argv)
{
	bool as_json = false, ready = true;
	const struct flag flags[] = {
		FLAG("json", NULL, flag_switch, &as_json, "print JSON"),
		{ 0 },
	};
	const struct usage usage = {
		"tieremu doctor", "[--json]",
		"Says what this machine can do, and how to mend what it cannot. Changes nothing.\n"
		"Exits 1 if 'up' would fail.",
		flags, 0
	};
	json_object *report OWNED_JSON = NULL, *findings;

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	report = json_object_new_object();
	findings = json_put_object(report, "checks");
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		enum verdict verdict = checks[i].run();
		json_object *finding = json_put_object(findings, checks[i].name);

		ready = ready && verdict != BAD;
		json_put_text(finding, "verdict", verdict_names[verdict]);
		json_put_text(finding, "detail", last_error());
		if (!as_json)
			printf("%-8s %-12s %s\n", verdict_names[verdict], checks[i].name,
			       last_error());
	}
	json_put_bool(report, "ready", ready);
	if (as_json)
		json_print(report);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
