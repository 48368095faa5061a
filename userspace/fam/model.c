// SPDX-License-Identifier: MIT
#include "fam/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"

static void to_memory(void *first, uint64_t page, enum transfer transfer)
{
	for (struct system *system = first; system; system = system->next_of_node) {
		uint64_t node_page = placement_find(&system->placement, page);

		system->local_transfers += node_page == NO_PAGE;
		for (int i = 0; i < DESIGNS && node_page != NO_PAGE; i++)
			design_transfer(&system->designs[i], node_page, transfer);
	}
}

static bool owns_node(const struct system *system)
{
	return system->node->context == system;
}

static void give_node(const struct model *model, struct system *system)
{
	const struct fam_node_settings *wanted = &system->settings.node;

	for (int i = 0; i < model->count; i++) {
		struct system *other = model->systems[i];

		if (memcmp(&other->settings.node, wanted, sizeof(*wanted)) == 0) {
			system->node = other->node;
			system->next_of_node = other->next_of_node;
			other->next_of_node = system;
			return;
		}
	}
	system->node = allocate(1, sizeof(*system->node));
	node_init(system->node, wanted);
	system->node->to_memory = to_memory;
	system->node->context = system;
}

int model_add(struct model *model, const struct fam_settings *settings, const char *swept)
{
	struct system *system;

	if (model->count == SYSTEMS_MAX)
		return fail("the sweeps have over %d values; give fewer", SYSTEMS_MAX - 1);
	if (fam_settings_check(settings))
		return -1;
	system = allocate(1, sizeof(*system));
	*system = (struct system){ .settings = *settings, .swept = swept };
	give_node(model, system);
	placement_init(&system->placement, &system->settings);
	for (int kind = 0; kind < DESIGNS; kind++)
		design_init(&system->designs[kind], kind, &system->settings,
			    &system->placement.broker, PLACEMENT_NODE);
	model->systems[model->count++] = system;
	return 0;
}

void model_run(struct model *model, const uint64_t *records, size_t count)
{
	for (int i = 0; i < model->count; i++)
		if (owns_node(model->systems[i]))
			node_run(model->systems[i]->node, records, count);
}

void model_free(struct model *model)
{
	while (model->count) {
		struct system *system = model->systems[--model->count];

		if (owns_node(system)) {
			node_free(system->node);
			free(system->node);
		}
		for (int i = 0; i < DESIGNS; i++)
			design_free(&system->designs[i]);
		placement_free(&system->placement);
		free(system);
	}
}

void feed_flush(struct feed *feed)
{
	model_run(feed->model, feed->records, feed->count);
	feed->count = 0;
}
