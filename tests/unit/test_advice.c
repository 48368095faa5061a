// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "job/frames.h"
#include "recorders/profile/advice.h"

#define MAX_ARRAYS 6

/* Arrays that are touched in their order, and all live to the end. */
struct program {
	int count;
	double cap;
	double bytes[MAX_ARRAYS];
	double accesses[MAX_ARRAYS];
	const char *callers[MAX_ARRAYS];
};

/* A local array takes its room first, and a remote one none. @moved is -1 for neither. */
static double first_touch(const struct program *program, int moved, bool inward, double *remote)
{
	double room = program->cap - (moved >= 0 && inward ? program->bytes[moved] : 0), sum = 0;

	for (int i = 0; i < program->count; i++) {
		double local =
			i == moved ? inward * program->bytes[i] : fmin(room, program->bytes[i]);

		room -= i == moved ? 0 : local;
		remote[i] = 1 - local / program->bytes[i];
		sum += remote[i] * program->accesses[i];
	}
	return sum;
}

static void add_frame(json_object *stack, const char *function)
{
	json_object *frame = json_append_object(stack);

	json_put_text(frame, "module", "/bin/app");
	json_put_text(frame, "address", path("0x%x", function[0]).s);
	json_put_text(frame, "function", function);
}

static json_object *advised(const struct program *program)
{
	json_object *result = json_object_new_object(),
		    *objects = json_put_array(result, "objects");
	json_object *heat = json_put_object(result, "heat");
	double remote[MAX_ARRAYS], all = 0, bytes = 0;

	json_put_double(heat, "remote_accesses", first_touch(program, -1, false, remote));
	for (int i = 0; i < program->count; i++) {
		all += program->accesses[i];
		bytes += program->bytes[i];
	}
	for (int i = 0; i < program->count; i++) {
		json_object *object = json_append_object(objects),
			    *stack = json_put_array(object, "stack");

		add_frame(stack, "xmalloc");
		add_frame(stack, program->callers[i] ?: path("%c", 'a' + i).s);
		json_put_text(object, "site", "xmalloc");
		json_put_double(object, "last_s", 1);
		json_put_double(object, "peak_bytes", program->bytes[i]);
		json_put_double(object, "local_bytes", (1 - remote[i]) * program->bytes[i]);
		json_put_double(object, "remote_bytes", remote[i] * program->bytes[i]);
		json_put_double(object, "access_share", program->accesses[i] / all);
		json_put_double(object, "remote_accesses", remote[i] * program->accesses[i]);
	}
	json_put_double(heat, "accesses", all);
	json_put_double(result, "wall_s", 1);
	json_put_double(result, "peak_local_bytes", fmin(program->cap, bytes));
	json_put_double(result, "peak_remote_bytes", fmax(bytes - program->cap, 0));
	json_put_array(result, "advice");
	advise(result);
	return result;
}

static const char *first_place(json_object *result)
{
	return json_get_text(json_object_array_get_idx(json_get(result, "advice"), 0), "place");
}

static void every_advice_saves_at_least_what_it_says(void)
{
	int given = 0;

	srand48(1);
	for (int round = 0; round < 2000; round++) {
		struct program program = { .count = 2 + lrand48() % (MAX_ARRAYS - 1),
					   .cap = 1e6 + 1e8 * drand48() };
		json_object *result OWNED_JSON = NULL;
		double remote[MAX_ARRAYS], before, last = 1;

		for (int i = 0; i < program.count; i++) {
			program.bytes[i] = 1e6 * pow(100, drand48());
			program.accesses[i] = 1e3 * pow(1e4, drand48());
		}
		before = first_touch(&program, -1, false, remote);
		result = advised(&program);
		json_for_each(advice, json_get(result, "advice")) {
			const char *place = json_get_text(advice, "place");
			double saved = json_get_double(advice, "saved_share");
			double after = first_touch(&program, strchr(place, ':')[1] - 'a',
						   *place == 'l', remote);

			CHECK(saved > 0.05 && saved <= last && after <= (1.001 - saved) * before);
			last = saved;
			given++;
		}
	}
	CHECK(given > 500 && given < 4000);
}

static void the_flag_names_the_caller_of_a_shared_allocator(void)
{
	json_object *result OWNED_JSON =
		advised(&(struct program){ 2, 50e6, { 60e6, 10e6 }, { 1e3, 1e6 }, { 0 } });

	CHECK(strcmp(first_place(result), "local:b") == 0 && !json_get(result, "advice_note"));
}

static void objects_that_no_name_tells_apart_get_no_flag(void)
{
	json_object *result OWNED_JSON = advised(
		&(struct program){ 2, 50e6, { 60e6, 10e6 }, { 1e3, 1e6 }, { "commit", "commit" } });

	CHECK(!json_length(json_get(result, "advice")));
	CHECK(strstr(json_get_text(result, "advice_note"),
		     "100% of them, but no SITE picks it alone"));
}

static void an_object_that_is_mostly_remote_is_not_called_local(void)
{
	json_object *result OWNED_JSON =
		advised(&(struct program){ 2, 10e6, { 100e6, 50e6 }, { 1e3, 1e6 }, { 0 } });

	CHECK(!json_length(json_get(result, "advice")));
	CHECK(strstr(json_get_text(result, "advice_note"), "too large for the cap"));
}

static void a_container_s_frames_are_passed_over(void)
{
	json_object *stack OWNED_JSON = json_object_new_array();

	add_frame(stack, "__gnu_cxx::new_allocator<int>::allocate(unsigned long, void const*)");
	add_frame(stack,
		  "void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)");
	add_frame(stack, "std::vector<int, std::allocator<int> > Mesh::read<int>(std::istream&)");
	add_frame(stack, "main");
	CHECK(stack_own_frame(stack) == json_object_array_get_idx(stack, 2));
}

int main(void)
{
	RUN(every_advice_saves_at_least_what_it_says);
	RUN(the_flag_names_the_caller_of_a_shared_allocator);
	RUN(objects_that_no_name_tells_apart_get_no_flag);
	RUN(an_object_that_is_mostly_remote_is_not_called_local);
	RUN(a_container_s_frames_are_passed_over);
	return finish();
}
