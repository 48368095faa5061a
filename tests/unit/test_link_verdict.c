// SPDX-License-Identifier: MIT
#include <string.h>

#include "check.h"
#include "job/link_verdict.h"

/* At 1:1, reads get half. */
static const struct link_model mixed = { .bytes_per_s = 1000000000,
					 .peaks = { 1, { { 50, 1000000000 } } } };
static const struct link_model plain = { .bytes_per_s = 1000000000 };

static bool says(const struct link_model *link, struct job_stats stats, const char *text)
{
	struct path cause = why_link_not_emulated(link, &stats, 10);

	return *text ? !!strstr(cause.s, text) : !cause.s[0];
}

static struct job_stats of_unknown_mix(double bytes, double wait_ns)
{
	return (struct job_stats){ .link_bytes = bytes,
				   .unknown_mix_bytes = bytes,
				   .run_ns = 1e10 - wait_ns,
				   .link_wait_ns = wait_ns };
}

static void unknown_writes_matter_only_where_they_could_load_the_link(void)
{
	CHECK(says(&mixed, of_unknown_mix(0.9e9, 0), ""));
	CHECK(says(&mixed, of_unknown_mix(1.1e9, 0), "--reads"));
	CHECK(says(&plain, of_unknown_mix(9e9, 5e9), ""));
	CHECK(says(&mixed, (struct job_stats){ .link_bytes = 5e9, .link_wait_ns = 5e9 }, ""));
}

static void a_burst_that_filled_the_link_matters_too(void)
{
	CHECK(says(&mixed, of_unknown_mix(0.7e9, 0.4e9), ""));
	CHECK(says(&mixed, of_unknown_mix(0.7e9, 0.6e9), "--reads"));
}

static void a_job_may_end_with_a_second_in_its_queue(void)
{
	CHECK(says(&plain, (struct job_stats){ .link_bytes = 12e9 }, ""));
	CHECK(says(&plain, (struct job_stats){ .link_bytes = 12.2e9 }, "model a wider link"));
	CHECK(says(&mixed, (struct job_stats){ .link_bytes = 6e9, .link_write_bytes = 6e9 }, ""));
	CHECK(says(&mixed, (struct job_stats){ .link_bytes = 6.1e9, .link_write_bytes = 6.1e9 },
		   "a link of 500"));
}

static void writes_that_nothing_held_back_matter_past_a_twentieth_of_the_run(void)
{
	CHECK(says(&mixed, (struct job_stats){ .unheld_write_ns = 0.4e9 }, ""));
	CHECK(says(&mixed, (struct job_stats){ .unheld_write_ns = 0.6e9 }, "non-temporal"));
}

int main(void)
{
	RUN(writes_that_nothing_held_back_matter_past_a_twentieth_of_the_run);
	RUN(unknown_writes_matter_only_where_they_could_load_the_link);
	RUN(a_burst_that_filled_the_link_matters_too);
	RUN(a_job_may_end_with_a_second_in_its_queue);
	return finish();
}
