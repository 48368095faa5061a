// SPDX-License-Identifier: MIT
#include "job/placement.h"

#include <errno.h>
#include <string.h>

#include "job/frames.h"
#include "job/run.h"
#include "job/symbols.h"
#include "machine/shrink.h"

static const char *const tier_names[] = { [TIEREMU_LOCAL] = "local", [TIEREMU_REMOTE] = "remote" };

int flag_place(const struct flag *flag, const char *text)
{
	struct placement *placement = flag->target;
	const char *colon = strchrnul(text, ':');

	if (placement->nr_rules == MAX_RULES)
		return fail("more than %d of these; name a function that the sites share",
			    MAX_RULES);
	for (enum tieremu_tier tier = TIEREMU_LOCAL; tier <= TIEREMU_REMOTE; tier++) {
		if (*colon && colon[1] &&
		    strcasecmp(path("%.*s", (int)(colon - text), text).s, tier_names[tier]) == 0) {
			placement->rules[placement->nr_rules++] =
				(struct rule){ tier, colon + 1, false };
			return 0;
		}
	}
	return fail("'%s' is no placement; write it like local:solver.c:120 or remote:read_mesh",
		    text);
}

void placement_prepare(const struct run *run, struct mailbox *mailbox)
{
	mailbox->has_rules = run->placement.nr_rules;
	if (run->request.limits.paged)
		return;
	memcpy(mailbox->nodes[0], run->tiers.local_nodes.words, sizeof(mailbox->nodes[0]));
	memcpy(mailbox->nodes[1], run->tiers.remote_nodes.words, sizeof(mailbox->nodes[1]));
}

/* Debug information can take seconds to read. With the whole job frozen, that is not its time. */
static json_object *look_up(struct run *run, uint32_t site)
{
	struct placement *placement = &run->placement;
	bool needed = false, frozen;
	uint64_t start = now_ns(), took_ns;
	json_object *stack;

	for (int i = 0; i < placement->nr_rules; i++)
		needed |= name_needs_symbols(placement->rules[i].site);
	if (!needed || site_is_python(run->reader.mailbox, site))
		return bare_stack(run->reader.mailbox, site);
	frozen = !run->jobless && !helper_freeze(&run->helper, true);
	if (symbols_resolve(run->reader.mailbox, &site, 1, &stack))
		placement->lookup_error = printable(last_error());
	/* Nobody else can thaw it. */
	if (frozen && helper_freeze(&run->helper, false)) {
		placement->lookup_error =
			printable(path("the program was killed: %s", last_error()).s);
		kill(run->request.pid, SIGKILL);
	}
	took_ns = now_ns() - start;
	placement->lookup_ns += took_ns;
	placement->frozen_ns += frozen ? took_ns : 0;
	return stack;
}

/* The first rule that names a frame of the site. */
static void judge_site(struct run *run, uint32_t site)
{
	struct placement *placement = &run->placement;
	struct mailbox *mailbox = run->reader.mailbox;
	enum tieremu_tier tier = TIEREMU_ANY;
	json_object *stack OWNED_JSON = NULL;

	if (mailbox->sites[site].verdict)
		return;
	stack = look_up(run, site);
	for (int i = 0; i < placement->nr_rules; i++) {
		struct rule *rule = &placement->rules[i];

		if (stack_has(stack, rule->site)) {
			rule->matched = true;
			tier = tier ?: rule->tier;
		}
	}
	mailbox->sites[site].verdict = 1 + tier;
}

/* With no cap of the job's own, nothing can be moved out; and a bound object must not meet OOM. */
static bool fits_freely(const struct idset *nodes, uint64_t bytes)
{
	return bytes <
	       (memory_of_nodes(nodes, "MemFree") + memory_of_nodes(nodes, "Inactive(file)")) / 8 *
		       7;
}

static int make_way(struct run *run, const struct note *note)
{
	struct limits limits = NO_LIMITS;

	run->placement.asked = true;
	if (!run->jobless)
		job_read_limits(run->request.name, &limits);
	if (limits.local_bytes == NO_LIMIT
		    ? fits_freely(&run->tiers.local_nodes, note->bytes)
		    : !job_make_way(run->request.name, note->pid, note->address, note->bytes))
		return 0;
	run->placement.refusals += note->bytes > 0;
	return ENOSPC;
}

static int release(struct run *run)
{
	if (!run->request.limits.reserve_bytes || run->placement.released)
		return 0;
	if (helper_release(&run->helper))
		return EIO;
	run->placement.released = true;
	return 0;
}

int placement_serve(struct run *run, const struct note *note)
{
	if (note->kind == NOTE_SITE)
		judge_site(run, note->site);
	if (note->kind == NOTE_MAKE_WAY)
		return make_way(run, note);
	return note->kind == NOTE_RELEASE ? release(run) : 0;
}

void placement_to_json(const struct placement *placement, json_object *settings)
{
	json_object *rules = json_put_array(settings, "place");

	for (int i = 0; i < placement->nr_rules; i++) {
		json_object *rule = json_append_object(rules);

		json_put_text(rule, "tier", tier_names[placement->rules[i].tier]);
		json_put_text(rule, "site", placement->rules[i].site);
	}
}

void placement_warn(const struct run *run, json_object *warnings)
{
	const struct placement *placement = &run->placement;
	int error = placement->error;

	if (placement->lookup_error.s[0])
		add_warning(warnings, "--place: %s", placement->lookup_error.s);
	if (placement->lookup_ns > NS_PER_S / 2 && placement->lookup_ns > run->wall_ns / 50)
		add_warning(
			warnings,
			"--place: the program stood still for %s while its sites were looked up, which %s; PROGRAM+0xADDRESS needs no look-up",
			time_text(placement->lookup_ns).s,
			placement->frozen_ns ? "is no part of this time, but is of its own clock's"
					     : "is part of its time");
	for (int i = 0; i < placement->nr_rules && !placement->lookup_error.s[0]; i++)
		if (!placement->rules[i].matched)
			add_warning(
				warnings,
				"--place: no object of %s or more came from '%s'; 'tieremu profile' lists the sites",
				size_text(LARGE_BYTES).s, printable(placement->rules[i].site).s);
	if (placement->refusals)
		add_warning(
			warnings,
			"%d objects were not kept local, since with the others they would pass the cap or the tier; raise --local",
			placement->refusals);
	if (error && error != ENOSPC)
		add_warning(warnings, "--place: an object could not be placed: %s",
			    strerror(error));
	if (run->request.limits.reserve_bytes && !placement->released && !placement->asked)
		add_warning(
			warnings,
			"the reserve was never used; call tieremu_release() in the program, or keep an object local");
}
