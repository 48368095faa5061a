// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/stat.h>

#include "config/ini_file.h"
#include "config/tier_file.h"

#define IN_A_COMMENT \
	"the points from '%s' on are in a comment; put commas between points, or move the comment to a line of its own"

enum {
	LATENCY,
	BANDWIDTH,
	CURVE,
	PEAKS,
	SOURCE,
	MODE,
	NR_KEYS
};

static const char *const keys[] = {
	"latency", "bandwidth", "curve", "peaks", "source", "mode", NULL
};

static bool is_folder(const char *name)
{
	struct stat status;

	return stat(name, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A shipped name comes first, so that it means the same in every working folder. */
static int locate(const char *name, struct path *file)
{
	struct line known = { "" };
	bool found = false;
	glob_t shipped OWNED_GLOB = { 0 };

	*file = path("%s", name);
	if (strchr(name, '/'))
		return 0;
	if (ini_files_shipped("tiers", &shipped))
		return exists(name) ? 0 : -1;
	for (size_t i = 0; i < shipped.gl_pathc && !found; i++) {
		struct path stem = path("%s", basename(shipped.gl_pathv[i]));

		stem.s[strlen(stem.s) - strlen(".ini")] = '\0';
		list_append(&known, stem.s);
		found = strcasecmp(name, stem.s) == 0;
		if (found)
			*file = path("%s", shipped.gl_pathv[i]);
	}
	if (found || (exists(name) && !is_folder(name)))
		return 0;
	return fail("no tier or file is named '%.200s'; give a file, or one of: %s", name, known.s);
}

static int parse_mode(const char *text, bool *paged)
{
	*paged = strcasecmp(text, "paged") == 0;
	if (!*paged && strcasecmp(text, "direct") != 0)
		return fail("'%s' is no mode; give direct or paged", text);
	return 0;
}

static int parse_latency(const char *text, uint64_t most, uint64_t *ns)
{
	if (*text == '+')
		return fail("'%s' is an added latency; give the total for one load, like 350ns",
			    text);
	if (parse_time(text, ns))
		return -1;
	if (!*ns || *ns > most)
		return fail("a latency of %s is out of range; give a total from 1 ns to %s", text,
			    time_text(most).s);
	return 0;
}

static int parse_curve(const struct ini_value *value, struct tier_file *tier)
{
	if (!curve_parse(value->comment, &tier->curve))
		return fail(IN_A_COMMENT, value->comment);
	if (curve_parse(value->text, &tier->curve))
		return -1;
	if (!tier->bytes_per_s)
		return fail("a curve's loads are shares of the bandwidth; give 'bandwidth' too");
	return 0;
}

static int parse_peaks(const struct ini_value *value, struct tier_file *tier)
{
	if (!peaks_parse(value->comment, &tier->peaks))
		return fail(IN_A_COMMENT, value->comment);
	if (peaks_parse(value->text, &tier->peaks))
		return -1;
	if (!tier->bytes_per_s)
		return fail("the peak of reads alone is missing; give 'bandwidth' too");
	return peaks_check(&tier->peaks, tier->bytes_per_s);
}

int tier_load(const char *name_or_file, struct tier_file *tier)
{
	struct ini_value values[NR_KEYS] = { 0 };
	const struct ini_section section = { "tier", keys, values };
	const char *file = tier->file.s;

	*tier = (struct tier_file){ 0 };
	if (locate(name_or_file, &tier->file) || ini_file_read(file, &section, 1))
		return -1;
	tier->latency_line = values[LATENCY].line;
	if (values[MODE].line && parse_mode(values[MODE].text, &tier->paged))
		return fail_at(file, values[MODE].line, "%s", last_error());
	if (values[LATENCY].line &&
	    parse_latency(values[LATENCY].text, tier->paged ? MAX_REQUEST_NS : MAX_LATENCY_NS,
			  &tier->latency_ns))
		return fail_at(file, values[LATENCY].line, "%s", last_error());
	if (values[BANDWIDTH].line && bandwidth_parse(values[BANDWIDTH].text, &tier->bytes_per_s))
		return fail_at(file, values[BANDWIDTH].line, "%s", last_error());
	if (values[CURVE].line && parse_curve(&values[CURVE], tier))
		return fail_at(file, values[CURVE].line, "%s", last_error());
	if (values[PEAKS].line && parse_peaks(&values[PEAKS], tier))
		return fail_at(file, values[PEAKS].line, "%s", last_error());
	if (!tier->latency_ns && !tier->bytes_per_s)
		return fail_at(file, 1,
			       "the file sets nothing; give 'latency', 'bandwidth' or both");
	return 0;
}
