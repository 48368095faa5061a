// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/units.h"

/* Frees @object. */
static bool prints_as(json_object *object, const char *expected)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN);
	bool same = strcmp(text, expected) == 0;

	json_object_put(object);
	return same;
}

static int save_number(const char *file, uint64_t number)
{
	json_object *object = json_object_new_object();
	int result;

	json_put_u64(object, "n", number);
	result = json_save(object, file);
	json_object_put(object);
	return result;
}

static void doubles_print_as_people_write_them(void)
{
	json_object *object = json_object_new_object();

	json_put_double(object, "a", 0.1);
	json_put_double(object, "b", 25);
	json_put_double(object, "c", -123456.789012345);
	CHECK(prints_as(object, "{\"a\":0.1,\"b\":25,\"c\":-123456.789012345}"));
}

static void a_figure_that_could_not_be_had_is_null(void)
{
	json_object *object = json_object_new_object();

	json_put_double(object, "a", NAN);
	json_put_double(object, "b", -INFINITY);
	json_put_text(object, "c", NULL);
	json_put_null(object, "d");
	CHECK(prints_as(object, "{\"a\":null,\"b\":null,\"c\":null,\"d\":null}"));
}

static void members_nest_in_the_order_they_were_put(void)
{
	json_object *object = json_object_new_object();
	json_object *jobs = json_put_array(json_put_object(object, "z"), "jobs");

	json_put_bool(json_append_object(jobs), "up", true);
	json_put_bool(json_append_object(jobs), "up", false);
	json_put_idset(object, "a", &(struct idset){ { 0x9 } });
	CHECK(prints_as(object, "{\"z\":{\"jobs\":[{\"up\":true},{\"up\":false}]},\"a\":[0,3]}"));
}

static void missing_and_null_members_read_alike(void)
{
	static const char *const keys[] = { "null", "missing" };
	json_object *objects[] = { json_tokener_parse("{\"null\": null}"), NULL };

	for (size_t i = 0; i < 4; i++) {
		json_object *object = objects[i / 2];
		const char *key = keys[i % 2];
		struct idset set = json_get_idset(object, key);

		CHECK(!json_get(object, key) && json_get_u64(object, key) == 0);
		CHECK(isnan(json_get_double(object, key)));
		CHECK(!json_get_text(object, key)[0] && idset_count(&set) == 0);
	}
	json_object_put(objects[0]);
}

static void a_set_takes_only_numbers_in_range_from_an_array(void)
{
	json_object *object = json_tokener_parse("{\"a\": [-1, 5, 8191, 8192], \"b\": \"0-3\"}");
	struct idset a = json_get_idset(object, "a"), b = json_get_idset(object, "b");

	CHECK(strcmp(idset_text(&a).s, "5,8191") == 0);
	CHECK(idset_count(&b) == 0);
	json_object_put(object);
}

static void what_is_saved_loads_unchanged(void)
{
	const char *awkward = "a \"b\" \\ /c/ \n\t\x1b %s \u00e9";
	json_object *object = json_object_new_object(), *back;

	json_put_u64(object, "bytes", UINT64_MAX);
	json_put_double(object, "small", 1.5e-9);
	json_put_text(object, "text", awkward);
	CHECK(!json_save(object, "saved.json") && !exists("saved.json.new"));
	back = json_load("saved.json");
	CHECK(json_get_u64(back, "bytes") == UINT64_MAX);
	CHECK(json_get_double(back, "small") == 1.5e-9);
	CHECK(strcmp(json_get_text(back, "text"), awkward) == 0);
	json_object_put(object);
	json_object_put(back);
}

static void a_reader_keeps_the_whole_old_file_during_a_save(void)
{
	int fd;

	CHECK(!save_number("live.json", 1));
	fd = open("live.json", O_RDONLY);
	CHECK(!save_number("live.json", 2));
	CHECK(prints_as(json_object_from_fd(fd), "{\"n\":1}"));
	CHECK(prints_as(json_load("live.json"), "{\"n\":2}"));
	close(fd);
}

static void a_save_that_runs_out_of_room_keeps_the_old_file(void)
{
	struct rlimit before;
	int result;

	CHECK(!save_number("full.json", 1));
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, before.rlim_max });
	result = save_number("full.json", 2);
	setrlimit(RLIMIT_FSIZE, &before);

	CHECK(result == -1 && strstr(last_error(), "cannot write full.json: File too large"));
	CHECK(prints_as(json_load("full.json"), "{\"n\":1}") && !exists("full.json.new"));
}

static void a_save_that_cannot_take_its_place_leaves_no_draft(void)
{
	CHECK(!mkdir("folder", 0700));
	CHECK(save_number("folder", 1) == -1 && !exists("folder.new"));
	CHECK(save_number("absent/a.json", 1) && strstr(last_error(), "absent/a.json: No such"));
}

static void a_draft_that_is_a_symbolic_link_is_not_followed(void)
{
	CHECK(!save_number("other.json", 1) && !symlink("other.json", "linked.json.new"));
	CHECK(save_number("linked.json", 2) == -1);
	CHECK(prints_as(json_load("other.json"), "{\"n\":1}"));
}

static void only_a_whole_object_loads(void)
{
	static const char *const bad[] = { "", "[1]", "7", "null", "{\"n\": 1", "n,1" };

	CHECK(!save_number("edited.json", 1));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK(!write_text("edited.json", "%s", bad[i]) && !json_load("edited.json"));
		CHECK(strcmp(last_error(), "edited.json does not hold a JSON object") == 0);
	}
	CHECK(!json_load("absent.json") && strstr(last_error(), "cannot read absent.json"));
	CHECK(!write_text("edited.json", "\r\n{\r\n\"n\": 3\r\n}\r"));
	CHECK(prints_as(json_load("edited.json"), "{\"n\":3}"));
	CHECK(!write_text("edited.json", BOM "{\"n\": 4}"));
	CHECK(prints_as(json_load("edited.json"), "{\"n\":4}"));
}

static int remove_entry(const char *file, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(file);
}

static void a_result_is_utf8_while_a_record_keeps_its_bytes(void)
{
	static const char *const texts[][2] = {
		{ "caf\xe9 au lait", "caf\ufffd au lait" },
		{ "\u00b5 \u20ac \U0010ffff", "\u00b5 \u20ac \U0010ffff" },
		{ "cut \xe2\x82", "cut \ufffd\ufffd" },
		{ "long \xc0\xaf", "long \ufffd\ufffd" },
		{ "half \xed\xa0\x80", "half \ufffd\ufffd\ufffd" },
		{ "\xf4\x90\x80\x80", "\ufffd\ufffd\ufffd\ufffd" },
		{ "\xf8\x90\x80\x80", "\ufffd\ufffd\ufffd\ufffd" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		json_object *object = json_object_new_object();

		json_put_text(object, "tag", texts[i][0]);
		CHECK(!json_save(object, "record.json") && !json_save_result(object, "run.json"));
		json_object_put(object);
		for (int is_result = 0; is_result < 2; is_result++) {
			object = json_load(is_result ? "run.json" : "record.json");
			CHECK(strcmp(json_get_text(object, "tag"), texts[i][is_result]) == 0);
			json_object_put(object);
		}
	}
}

int main(void)
{
	char scratch[] = "/tmp/tieremu-test-XXXXXX";

	if (!mkdtemp(scratch) || chdir(scratch)) {
		perror(scratch);
		return EXIT_FAILURE;
	}
	RUN(doubles_print_as_people_write_them);
	RUN(a_figure_that_could_not_be_had_is_null);
	RUN(members_nest_in_the_order_they_were_put);
	RUN(missing_and_null_members_read_alike);
	RUN(a_set_takes_only_numbers_in_range_from_an_array);
	RUN(what_is_saved_loads_unchanged);
	RUN(a_result_is_utf8_while_a_record_keeps_its_bytes);
	RUN(a_reader_keeps_the_whole_old_file_during_a_save);
	RUN(a_save_that_runs_out_of_room_keeps_the_old_file);
	RUN(a_save_that_cannot_take_its_place_leaves_no_draft);
	RUN(a_draft_that_is_a_symbolic_link_is_not_followed);
	RUN(only_a_whole_object_loads);
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return finish();
}
