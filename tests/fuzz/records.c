// SPDX-License-Identifier: MIT
/*
 * The profiler's recorder. An input is a series of steps, each of which puts a record where the
 * program, the module or perf_event would, or lets the recorder take what waits.
 */
#include <locale.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "claim.h"
#include "counters/ring.h"
#include "uapi.h"
#include "recorders/profile/state.h"

#define RING_WORDS 64

static const uint8_t *input, *input_end;

static struct {
	struct perf_event_mmap_page page;
	uint64_t words[RING_WORDS];
} map;
static struct ring ring;

size_t __wrap_sampler_read(struct sampler *sampler, struct sampled_access *accesses, size_t most)
{
	size_t count = ring_read(&ring, accesses, most);

	(void)sampler;
	CLAIM(count <= most && map.page.data_tail == map.page.data_head);
	return count;
}

static uint8_t byte(void)
{
	return input < input_end ? *input++ : 0;
}

static void fill(void *to, size_t size, size_t room)
{
	for (size_t i = 0; i < MIN(size, room); i++)
		((uint8_t *)to)[i] = byte();
}

/* Mostly a small multiple of @unit, so that records meet; but it can be any. */
static uint64_t number(uint64_t unit)
{
	uint64_t value = byte();

	if (value < 224)
		return value % 32 * unit;
	if (value < 240)
		return (223 - value) * unit;
	fill(&value, sizeof(value), sizeof(value));
	return value;
}

static void post_note(struct mailbox *mailbox)
{
	struct place *place = &mailbox->places[mailbox->begun % MAILBOX_NOTES];
	struct note *note = &place->note;

	*note = (struct note){ .kind = byte() % 16 };
	note->ns = number(NS_PER_MS);
	note->pid = number(1);
	note->thread = number(1);
	note->depth = number(1);
	note->site = number(1);
	note->address = number(note->kind == NOTE_LOADED ? 1 : MIB);
	note->bytes = number(MIB);
	fill(note->tag, number(1), sizeof(note->tag));
	place->written = ++mailbox->begun;
}

/* As a stray pointer in the program would. */
static void damage_mailbox(struct mailbox *mailbox)
{
	switch (byte() % 4) {
	case 0:
		mailbox->begun = number(1);
		break;
	case 1:
		mailbox->taken = number(1);
		break;
	case 2: {
		uint64_t *frames = mailbox->sites[byte()].frames;

		frames[byte() % SITE_FRAMES] = number(1);
		break;
	}
	default: {
		char *name = mailbox->modules[byte()].path;

		fill(name, number(1), PATH_BYTES);
	}
	}
}

static void post_round(int fd)
{
	struct heat_round round = { .time_ns = number(NS_PER_MS) };
	uint64_t probe = 0, stride = number(4 * KIB + 1);

	round.covers_ns = number(NS_PER_MS);
	round.pages = number(1);
	for (int i = 0; i < HEAT_WINDOWS; i++)
		round.window_ns[i] = number(NS_PER_US);
	round.pid = number(1);
	round.shift = number(1);
	round.lap = byte();
	round.count = number(16);
	for (int i = 0; i < HEAT_PROBES; i++, probe += stride)
		round.probes[i] = probe;
	CLAIM(pwrite(fd, &round, sizeof(round), lseek(fd, 0, SEEK_CUR)) == sizeof(round));
}

static void push_word(uint64_t word)
{
	if (map.page.data_head - map.page.data_tail == sizeof(map.words))
		return;
	map.words[map.page.data_head / sizeof(word) % RING_WORDS] = word;
	map.page.data_head += sizeof(word);
}

/* The size in its header need not be its length. */
static void post_sample(void)
{
	static const uint64_t units[] = { 1, NS_PER_MS, MIB, 1000, 1 };
	uint64_t type = byte() % 16, misc = byte(), size = (uint16_t)number(sizeof(uint64_t));

	push_word(type | misc << 32 | size << 48);
	for (size_t i = 0, words = byte() % 6; i < words; i++)
		push_word(number(units[i]));
}

static void check_bins(const struct bins *bins)
{
	struct bin *sorted = bins_sorted(bins);

	for (size_t i = 0; i < bins->count; i++) {
		const struct bin *bin = &sorted[i];

		CLAIM(bin->pid && isfinite(bin->halves[0] + bin->halves[1] + bin->remote));
		CLAIM(!i || bin[-1].pid < bin->pid ||
		      (bin[-1].pid == bin->pid && bin[-1].block < bin->block));
	}
	free(sorted);
}

static void check_scope(const struct scope *scope)
{
	CLAIM(isfinite(scope->accesses) && scope->remote_accesses <= scope->accesses);
	CLAIM(scope->bins.count <= scope->bins.most);
	check_bins(&scope->bins);
}

static void check_objects(const struct sites *sites)
{
	for (size_t i = 0; i < sites->nr_objects; i++) {
		const struct object *at = &sites->objects[i];

		CLAIM(at->start < at->end);
		CLAIM(!i || at[-1].pid < at->pid ||
		      (at[-1].pid == at->pid && at[-1].end <= at->start));
		CLAIM(sites_find(sites, at->pid, at->start) == (int)at->site);
	}
}

static void check_ended(const struct profile *profile)
{
	double curve[CURVE_POINTS];

	check_scope(&profile->whole);
	bins_curve(&profile->whole.bins, 0, curve);
	for (int i = 1; i < CURVE_POINTS; i++)
		CLAIM(curve[i] >= curve[i - 1] - 1e-6 && curve[i] <= 1);
	for (int i = 0; i < profile->phases.count; i++) {
		const struct phase *phase = &profile->phases.at[i];

		CLAIM(!phase->open && phase->calls);
		CLAIM(phase->scope.samples <= profile->whole.samples);
		check_scope(&phase->scope);
	}
	for (int i = 0; i < MAILBOX_SITES; i++)
		CLAIM(!profile->sites.at[i].live_bytes);
}

/* Other programs read run.json, and JSON is UTF-8. */
static void check_result(const struct profile *profile, const struct run *run)
{
	json_object *result = json_object_new_object(), *again;
	json_tokener *tokener = json_tokener_new();
	char *text;

	json_put_array(result, "warnings");
	profile_to_json(profile, run, result);
	text = json_as_utf8(result);
	CLAIM(mbstowcs(NULL, text, 0) != (size_t)-1);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	again = json_tokener_parse_ex(tokener, text, -1);
	CLAIM(again);
	json_object_put(again);
	json_object_put(result);
	json_tokener_free(tokener);
	free(text);
}

static void take_step(struct profile *profile, struct run *run)
{
	switch (byte() % 8) {
	case 0:
		damage_mailbox(run->reader.mailbox);
		return;
	case 1:
		post_round(run->files.heat_fd);
		break;
	case 2:
		post_sample();
		return;
	case 3:
		phases_advance(&profile->phases, number(NS_PER_MS), false);
		write_heat_row(profile, 0);
		break;
	default:
		post_note(run->reader.mailbox);
		return;
	}
	take_in(profile, run);
	check_objects(&profile->sites);
}

static void record(struct profile *profile, struct run *run)
{
	while (input < input_end)
		take_step(profile, run);
	take_in(profile, run);
	check_objects(&profile->sites);
	phases_advance(&profile->phases, NS_PER_S, true);
	sites_end(&profile->sites, NULL, NS_PER_S);
	write_pages(profile);
	sites_resolve(&profile->sites, run->reader.mailbox);
}

int LLVMFuzzerInitialize(void)
{
	/* The names of modules are junk, so addr2line is kept from opening them. */
	setenv("PATH", "/dev/null", 1);
	CLAIM(setlocale(LC_CTYPE, "C.UTF-8"));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct run run;
	struct profile *profile = profile_new(PART(HEAT) | PART(SITES), NULL);
	uint8_t choices;

	input = data;
	input_end = data + size;
	choices = byte();
	run = (struct run){ .jobless = true, .finished = true, .wall_ns = NS_PER_S };
	run.reader.mailbox = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(run.folder.table_fds, -1, sizeof(run.folder.table_fds));
	map.page = (struct perf_event_mmap_page){ .data_offset = sizeof(map.page),
						  .data_size = sizeof(map.words) };
	memset(map.words, 0, sizeof(map.words));
	ring = (struct ring){ .page = &map.page, .period = 1000 };
	ring.sample_type = (choices & 1 ? PERF_SAMPLE_PERIOD : 0) |
			   (choices & 2 ? PERF_SAMPLE_DATA_SRC : 0) | RING_SAMPLE_TYPE;
	profile->heat_from = choices & 4 ? FROM_PERF : FROM_MODULE;
	profile->sampler = choices & 4 ? (struct sampler *)&ring : NULL;
	run.files.heat_fd = memfd_create("heat", 0);
	profile->folder = &run.folder;
	srand48(1);

	record(profile, &run);
	check_ended(profile);
	check_result(profile, &run);

	close(run.files.heat_fd);
	munmap(run.reader.mailbox, sizeof(struct mailbox));
	profile_free(profile);
	return 0;
}
