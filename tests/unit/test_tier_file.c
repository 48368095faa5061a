// SPDX-License-Identifier: MIT
/* Tier files, and through them the INI reader that CPU files share. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "config/ini_file.h"
#include "config/tier_file.h"

#define MINE "mine.ini"

static struct tier_file tier;

static void put(const char *file, const char *bytes, size_t length)
{
	FILE *stream = fopen(file, "w");

	CHECK(stream && fwrite(bytes, 1, length, stream) == length && !fclose(stream));
}

static int load(const char *text)
{
	put(MINE, text, strlen(text));
	return tier_load(MINE, &tier);
}

static bool failed_at(int line, const char *cause)
{
	struct path start = path(MINE ":%d: ", line);

	return !strncmp(last_error(), start.s, strlen(start.s)) && strstr(last_error(), cause);
}

#define refused(text, line, cause) (load(text) && failed_at(line, cause))

static void a_file_means_the_same_however_it_was_saved(void)
{
	static const char *const texts[] = {
		"[tier]\nlatency = 350ns\nbandwidth = 16GB/s\ncurve = 50%:+20ns, 90%:+80ns\n",
		"[tier]\r\nlatency = 350ns\r\nbandwidth = 16GB/s\r\ncurve = 50%:+20ns, 90%:+80ns\r\n",
		"[tier]\rlatency = 350ns\rbandwidth = 16GB/s\rcurve = 50%:+20ns, 90%:+80ns",
		"\xef\xbb\xbf# Mine\nlatency=350ns\nbandwidth=16GB/s\ncurve=50%:+20ns,90%:+80ns",
		"[ TIER ]\nLatency: 350 NS\nBANDWIDTH: 16 gb/s\nCurve: 50%:+20NS, 90%:+80NS\n",
		"\n\tlatency = 350ns \n\n  bandwidth = 16GB/s\n \n  curve = 50%:+20ns, 90%:+80ns\n",
		"; a\nlatency = 350ns # b\nbandwidth = 16GB/s ; c\ncurve = 50%:+20ns, 90%:+80ns # 9%\n",
		"\nlatency = \"350ns\" # b\nbandwidth = '16GB/s'\ncurve = \"50%:+20ns, 90%:+80ns\"\n",
		"\nlatency\u00a0=\u00a0350\u00a0ns\nbandwidth=16GB/s\ncurve=50%:+20ns,\u00a090%:+80ns",
	};

	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++) {
		CHECK(!load(texts[i]));
		CHECK(tier.latency_ns == 350 && tier.latency_line == 2);
		CHECK(tier.bytes_per_s == 16000000000);
		CHECK(tier.curve.count == 2 && tier.curve.points[1].added_ns == 80);
	}
}

static void a_paged_tier_may_be_slower_than_a_direct_one(void)
{
	CHECK(!load("latency = 2ms\nMode = Paged\n") && tier.paged && tier.latency_ns == 2000000);
	CHECK(!load("latency = 2us\nmode = direct\n") && !tier.paged);
	CHECK(refused("latency = 2ms\n", 1, "out of range"));
	CHECK(refused("mode = paged\nlatency = 101ms\n", 2, "out of range"));
	CHECK(refused("latency = 2us\nmode = swap\n", 2, "give direct or paged"));
	CHECK(!tier_load("ran", &tier) && tier.paged);
}

static void what_a_file_leaves_out_is_zero(void)
{
	CHECK(!load("latency = 100us") && tier.latency_ns == 100000);
	CHECK(!tier.bytes_per_s && !tier.curve.count);
	CHECK(!load("bandwidth = 1GB/s") && !tier.latency_ns && !tier.latency_line);
	CHECK(refused("", 1, "sets nothing"));
	CHECK(refused("source = a guess", 1, "sets nothing"));
}

static void a_bad_figure_is_refused_with_its_line(void)
{
	CHECK(refused("latency = 1us\n\nbandwidth = 0\n", 3, "bandwidth of 0"));
	CHECK(refused("\nlatency = 0\n", 2, "out of range"));
	CHECK(refused("latency = 100001ns\n", 1, "out of range"));
	CHECK(refused("latency = +200ns\n", 1, "give the total"));
	CHECK(refused("latency = 200\n", 1, "no unit"));
	CHECK(refused("bandwidth = 17,8GB/s\n", 1, "not a rate"));
	CHECK(refused("bandwidth = 1GB/s\ncurve = 5%:+9ns, 6%:+8ns\n", 2, "falls"));
	CHECK(refused("latency = 1us\ncurve = 5%:+9ns\n", 2, "give 'bandwidth'"));
	CHECK(refused("bandwidth = 1GB/s\ncurve = 5%:+1ns ; 6%:+2ns\n", 2, "in a comment"));
}

static void a_bad_line_is_refused_and_the_first_one_is_named(void)
{
	CHECK(refused("# a\r\nlatancy = 1us\r\nx = 1\r\n", 2, "are: latency, bandwidth, curve"));
	CHECK(refused("latency = 1us\nLATENCY = 2us\n", 2, "already given on line 1"));
	CHECK(refused("[link]\nlatency = 1us\n", 2, "unknown section [link]"));
	CHECK(refused("latency =\n", 1, "no value"));
	CHECK(refused("latency = ''\n", 1, "no value"));
	CHECK(refused("latency = '1us\"\n", 1, "not a time"));
	CHECK(refused("My tier\nlatancy = 1us\n", 1, "start a comment with #"));
	CHECK(refused("latancy = 1us\nMy tier\n", 1, "unknown key"));
	CHECK(refused("latency = 1us\n[tier\n", 2, "neither"));
	CHECK(refused("[tier] latency = 1us\nbandwidth = 1GB/s\n", 1, "follows the heading"));
	put(MINE, "\xff\xfel\0a\0", 6);
	CHECK(tier_load(MINE, &tier) && failed_at(1, "UTF-8"));
}

static void lines_and_files_have_a_limit(void)
{
	static char text[INI_FILE_MAX_BYTES + 2];
	int room = INI_FILE_MAX_LINE - (int)strlen("source = ");

	CHECK(!load(path("latency = 1us\nsource = %0*d # %01000d", room, 0, 0).s));
	CHECK(refused(path("latency = 1us\nsource = %0*d", room + 1, 0).s, 2, "too long"));

	snprintf(text, sizeof(text), "latency = 1us\n#%*s", INI_FILE_MAX_BYTES - 15, "");
	CHECK(strlen(text) == INI_FILE_MAX_BYTES && !load(text));
	text[INI_FILE_MAX_BYTES] = ' ';
	CHECK(refused(text, 2, "64 KiB"));
	CHECK(tier_load("/dev/zero", &tier) && strstr(last_error(), "too large"));
}

static void a_shipped_name_wins_over_a_file_of_that_name(void)
{
	put("wahlgren", "latency = 1us", 13);
	CHECK(!tier_load("Wahlgren", &tier) && !tier_load("wahlgren", &tier));
	CHECK(tier.latency_ns == 202 && tier.bytes_per_s == 34000000000);
	CHECK(!tier_load("./wahlgren", &tier) && tier.latency_ns == 1000);
	CHECK(!remove("wahlgren"));
}

static void an_unknown_name_lists_those_that_there_are(void)
{
	CHECK(tier_load("cxl", &tier));
	CHECK(strstr(
		last_error(),
		"one of: cascade-lake-upi, cxl-direct, cxl-switched, optane, ran, vistara, wahlgren"));
	CHECK(tier_load("", &tier) && strstr(last_error(), "one of: "));
	CHECK(tier_load("./absent", &tier) && strstr(last_error(), "cannot read ./absent"));
	CHECK(tier_load("/", &tier) && strstr(last_error(), "name an INI file"));
}

static void every_shipped_tier_has_both_figures_and_a_source(void)
{
	glob_t files = { 0 };
	char text[4096];

	CHECK(!ini_files_shipped("tiers", &files) && files.gl_pathc >= 4);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		CHECK(!tier_load(files.gl_pathv[i], &tier) && tier.latency_ns && tier.bytes_per_s);
		CHECK(!read_text(tier.file.s, text, sizeof(text)) && strstr(text, "\nsource = "));
	}
	globfree(&files);
}

int main(void)
{
	char scratch[] = "/tmp/tieremu-test-XXXXXX";

	/* A unit test lies one folder deeper than the programs do. */
	if ((symlink("../share", beside_program("../share").s) && errno != EEXIST) ||
	    !mkdtemp(scratch) || chdir(scratch)) {
		perror("cannot set up");
		return EXIT_FAILURE;
	}
	RUN(a_file_means_the_same_however_it_was_saved);
	RUN(a_paged_tier_may_be_slower_than_a_direct_one);
	RUN(what_a_file_leaves_out_is_zero);
	RUN(a_bad_figure_is_refused_with_its_line);
	RUN(a_bad_line_is_refused_and_the_first_one_is_named);
	RUN(lines_and_files_have_a_limit);
	RUN(a_shipped_name_wins_over_a_file_of_that_name);
	RUN(an_unknown_name_lists_those_that_there_are);
	RUN(every_shipped_tier_has_both_figures_and_a_source);
	remove(MINE);
	remove(scratch);
	return finish();
}
