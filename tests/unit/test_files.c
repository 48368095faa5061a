// SPDX-License-Identifier: MIT
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "base/error.h"
#include "base/files.h"

/* Returns @file. */
static const char *holding(const char *file, const char *text)
{
	FILE *stream = fopen(file, "w");

	CHECK(stream && fputs(text, stream) >= 0 && !fclose(stream));
	return file;
}

static void a_path_that_does_not_fit_is_empty(void)
{
	CHECK(strcmp(path("%s/node%d", "/sys", 3).s, "/sys/node3") == 0);
	CHECK(strlen(path("%0*d", PATH_MAX - 1, 0).s) == PATH_MAX - 1);
	CHECK(path("%0*d", PATH_MAX, 0).s[0] == '\0');
}

static void the_sysroot_goes_before_a_system_path_as_plain_text(void)
{
	setenv("TIEREMU_SYSROOT", "/copy%s", 1);
	CHECK(strcmp(sys_path("/sys/node%d", 1).s, "/copy%s/sys/node1") == 0);
	unsetenv("TIEREMU_SYSROOT");
	CHECK(strcmp(sys_path("/sys/node%d", 1).s, "/sys/node1") == 0);
}

static void files_beside_the_program_are_found_from_any_folder(void)
{
	CHECK(!exists("test_files"));
	CHECK(exists(beside_program("test_files").s));
}

static void text_loses_trailing_white_space_only(void)
{
	char text[32];

	CHECK(!read_text(holding("f", " a b\nc \t\r\n\n"), text, sizeof(text)));
	CHECK(strcmp(text, " a b\nc") == 0);
	CHECK(!read_text(holding("f", "\n"), text, sizeof(text)) && !text[0]);
}

static void text_is_cut_to_the_buffer(void)
{
	char text[4];

	CHECK(!read_text(holding("f", "abcdef"), text, sizeof(text)) && strcmp(text, "abc") == 0);
}

static void a_failed_read_names_the_file_and_keeps_errno(void)
{
	char text[8] = "stale";

	CHECK(read_text("absent", text, sizeof(text)) == -1 && errno == ENOENT && !text[0]);
	CHECK(strcmp(last_error(), "cannot read absent: No such file or directory") == 0);
	CHECK(read_text(".", text, sizeof(text)) == -1 && errno == EISDIR);
}

static void a_number_file_holds_one_whole_number(void)
{
	uint64_t value;

	CHECK(!read_u64(holding("f", "18446744073709551615\n"), &value) && value == UINT64_MAX);
	CHECK(read_u64(holding("f", "max\n"), &value) == -1);
	CHECK(strcmp(last_error(), "f holds no number") == 0);
	CHECK(read_u64(holding("f", "-1\n"), &value) == -1);
	CHECK(read_u64(holding("f", ""), &value) == -1);
	CHECK(read_u64("absent", &value) == -1);
}

static void a_list_file_may_be_empty_but_not_malformed(void)
{
	struct idset set;

	CHECK(!read_idset(holding("f", "\n"), &set) && idset_count(&set) == 0);
	CHECK(read_idset(holding("f", "ff,ffff\n"), &set) && strstr(last_error(), "f: 'ff,ffff'"));
	CHECK(!read_idset(holding("f", "0-3,8\r\n"), &set) && idset_count(&set) == 5);
	CHECK(read_idset("absent", &set) == -1 && idset_count(&set) == 0);
}

static void a_list_file_longer_than_a_page_is_read_whole(void)
{
	static char text[IDSET_MAX / 2 * sizeof(",8190")];
	struct idset set;
	int used = 0;

	for (int id = 0; id < IDSET_MAX; id += 2)
		used += sprintf(text + used, "%s%d", id ? "," : "", id);
	CHECK(!read_idset(holding("f", text), &set) && idset_count(&set) == IDSET_MAX / 2);
}

static void writing_replaces_the_text(void)
{
	char text[32];

	CHECK(!write_text(holding("f", "a longer old value"), "%d%s", 25, "%d"));
	CHECK(!read_text("f", text, sizeof(text)) && strcmp(text, "25%d") == 0);
}

static void writing_creates_no_file(void)
{
	CHECK(write_text("absent", "1") == -1 && errno == ENOENT);
	CHECK(strstr(last_error(), "cannot write '1' to absent") && !exists("absent"));
}

static void a_refused_write_fails_and_keeps_errno(void)
{
	CHECK(write_text("/dev/full", "1") == -1 && errno == ENOSPC);
}

static void only_the_folders_that_were_made_are_removed(void)
{
	struct new_folders old = { 0 }, made = { 0 }, none = { 0 };

	CHECK(!make_folders("old", &old));
	CHECK(!make_folders("old/a//b c/", &made) && exists("old/a/b c") && made.count == 2);
	CHECK(!make_folders("old/a/b c", &none));
	remove_folders(&none);
	CHECK(exists("old/a/b c"));
	remove_folders(&made);
	CHECK(!exists("old/a") && exists("old"));
}

static void a_made_folder_that_holds_a_file_stays(void)
{
	struct new_folders made = { 0 };

	CHECK(!make_folders("kept/deep", &made));
	holding("kept/notes", "mine");
	remove_folders(&made);
	CHECK(!exists("kept/deep") && exists("kept/notes"));
}

static void folders_made_before_a_failure_can_be_removed(void)
{
	struct new_folders made = { 0 };

	CHECK(make_folders(path("half/way/%0*d", NAME_MAX + 1, 0).s, &made) == -1);
	CHECK(errno == ENAMETOOLONG && exists("half/way"));
	remove_folders(&made);
	CHECK(!exists("half"));
}

static void no_folder_is_made_below_a_file(void)
{
	struct new_folders made = { 0 };

	holding("f", "");
	CHECK(make_folders("f/a", &made) == -1 && made.count == 0);
	CHECK(strstr(last_error(), "cannot make f/a: Not a directory"));
}

static void fields_are_found_in_each_of_the_kernels_formats(void)
{
	uint64_t value;

	CHECK(find_field("anon 4096\nfile 8", "file", &value) && value == 8);
	CHECK(find_field("Node 1 MemFree:    12 kB", "MemFree", &value) && value == 12);
	CHECK(find_field("physical id\t: 3", "physical id", &value) && value == 3);
	CHECK(find_field("7f00 default N10=5 N1=7", "N1", &value) && value == 7);
}

static void a_field_is_a_whole_word_with_a_number_on_its_line(void)
{
	uint64_t value;

	CHECK(find_field("peak_bytes 1\nbytes_x 2\nbytes 3", "bytes", &value) && value == 3);
	CHECK(find_field("PPid:\t1\nPid:\t2", "Pid", &value) && value == 2);
	CHECK(!find_field("limit max", "limit", &value));
	CHECK(!find_field("limit\n5", "limit", &value));
	CHECK(!find_field("limit", "limit", &value));
}

static int remove_entry(const char *file, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(file);
}

int main(void)
{
	char scratch[] = "/tmp/tieremu-test-XXXXXX";

	if (!mkdtemp(scratch) || chdir(scratch)) {
		perror(scratch);
		return EXIT_FAILURE;
	}
	RUN(a_path_that_does_not_fit_is_empty);
	RUN(the_sysroot_goes_before_a_system_path_as_plain_text);
	RUN(files_beside_the_program_are_found_from_any_folder);
	RUN(text_loses_trailing_white_space_only);
	RUN(text_is_cut_to_the_buffer);
	RUN(a_failed_read_names_the_file_and_keeps_errno);
	RUN(a_number_file_holds_one_whole_number);
	RUN(a_list_file_may_be_empty_but_not_malformed);
	RUN(a_list_file_longer_than_a_page_is_read_whole);
	RUN(writing_replaces_the_text);
	RUN(writing_creates_no_file);
	RUN(a_refused_write_fails_and_keeps_errno);
	RUN(only_the_folders_that_were_made_are_removed);
	RUN(a_made_folder_that_holds_a_file_stays);
	RUN(folders_made_before_a_failure_can_be_removed);
	RUN(no_folder_is_made_below_a_file);
	RUN(fields_are_found_in_each_of_the_kernels_formats);
	RUN(a_field_is_a_whole_word_with_a_number_on_its_line);
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return finish();
}
