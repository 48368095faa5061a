// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "base/error.h"
#include "patterns/kmeans.h"
#include "patterns/pattern.h"

#define POINTS 503

/* On the heap, where the sanitizer sees an access past the end. */
static struct kmeans start(size_t threads, bool false_sharing)
{
	struct buffer buffer = { calloc(POINTS, KMEANS_BYTES_PER_POINT),
				 POINTS * KMEANS_BYTES_PER_POINT };
	struct kmeans kmeans;

	CHECK(kmeans_init(&kmeans, &buffer, threads, false_sharing) == 0);
	return kmeans;
}

static void stop(struct kmeans *kmeans)
{
	kmeans_free(kmeans);
	free(kmeans->points);
}

static bool passes(const struct kmeans *kmeans)
{
	uint64_t checksum;

	return kmeans_check(kmeans, &checksum) == 0;
}

static bool fails_with(const struct kmeans *kmeans, const char *words)
{
	return !passes(kmeans) && strstr(last_error(), words);
}

/* The textbook's iteration, in floating point. */
static void iterate_plainly(struct point *centres, const struct point *points, int count)
{
	double sums[KMEANS_CLUSTERS][KMEANS_FEATURES] = { 0 }, sizes[KMEANS_CLUSTERS] = { 0 };

	for (int i = 0; i < count; i++) {
		double distance[KMEANS_CLUSTERS] = { 0 };
		int best = 0;

		for (int c = 0; c < KMEANS_CLUSTERS; c++) {
			for (int f = 0; f < KMEANS_FEATURES; f++)
				distance[c] += pow(points[i].feature[f] - centres[c].feature[f], 2);
			best = distance[c] < distance[best] ? c : best;
		}
		sizes[best]++;
		for (int f = 0; f < KMEANS_FEATURES; f++)
			sums[best][f] += points[i].feature[f];
	}
	for (int c = 0; c < KMEANS_CLUSTERS; c++)
		for (int f = 0; sizes[c] > 0 && f < KMEANS_FEATURES; f++)
			centres[c].feature[f] = floor(sums[c][f] / sizes[c]);
}

static void check_against_the_textbook(size_t threads, bool false_sharing, int steps)
{
	struct kmeans kmeans = start(threads, false_sharing);
	struct point centres[KMEANS_CLUSTERS];

	memcpy(centres, kmeans.points, sizeof(centres));
	iterate_plainly(centres, kmeans.points, steps % POINTS);
	for (int i = 0; i < steps / POINTS; i++)
		iterate_plainly(centres, kmeans.points, POINTS);
	CHECK(kmeans_run(&kmeans, steps) == 0);
	CHECK(memcmp(kmeans.centres, centres, sizeof(centres)) == 0);
	CHECK(passes(&kmeans));
	stop(&kmeans);
}

static void any_threads_with_either_layout_find_the_textbook_centres(void)
{
	for (size_t threads = 1; threads <= 8; threads++) {
		check_against_the_textbook(threads, false, 3 * POINTS);
		check_against_the_textbook(threads, true, 3 * POINTS);
	}
}

static void a_short_iteration_comes_first_and_may_leave_clusters_and_threads_empty(void)
{
	check_against_the_textbook(4, true, 2);
	check_against_the_textbook(3, false, 100);
	check_against_the_textbook(3, true, 2 * POINTS + 100);
}

static size_t lines_of_counters(const struct kmeans *kmeans)
{
	uintptr_t last = 0;
	size_t lines = 0;

	for (size_t thread = 0; thread < kmeans->threads; thread++) {
		for (size_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++) {
			uintptr_t line =
				(uintptr_t)kmeans_counter(kmeans, thread, cluster) / LINE_BYTES;

			lines += line > last;
			last = line;
		}
	}
	return lines;
}

static void the_counters_of_8_threads_share_three_lines_or_have_one_each(void)
{
	struct kmeans packed = start(8, true), padded = start(8, false);

	CHECK(lines_of_counters(&packed) == 3);
	CHECK(lines_of_counters(&padded) == 8 * KMEANS_CLUSTERS);
	stop(&packed);
	stop(&padded);
}

static void each_thread_counts_an_equal_share_in_its_own_counters(void)
{
	struct kmeans kmeans = start(4, true);

	CHECK(kmeans_run(&kmeans, 400) == 0);
	for (size_t thread = 0; thread < 4; thread++) {
		uint32_t counted = 0;

		for (size_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++)
			counted += *kmeans_counter(&kmeans, thread, cluster);
		CHECK(counted == 100);
	}
	stop(&kmeans);
}

static void the_check_finds_any_one_wrong_membership(void)
{
	struct kmeans kmeans = start(1, false);

	CHECK(kmeans_run(&kmeans, 2 * POINTS) == 0);
	for (size_t i = 0; i < POINTS; i++) {
		uint32_t right = kmeans.membership[i];

		/* Now and then a cluster that does not exist. */
		kmeans.membership[i] = right + 1;
		CHECK(!passes(&kmeans));
		kmeans.membership[i] = right;
	}
	CHECK(passes(&kmeans));
	stop(&kmeans);
}

static void the_check_finds_a_lost_count_a_moved_centre_and_a_far_centre(void)
{
	struct kmeans right = start(2, true), wrong;

	CHECK(kmeans_run(&right, 2 * POINTS) == 0);
	wrong = right;
	wrong.sizes[2]--;
	CHECK(fails_with(&wrong, "cluster 2 has"));
	wrong = right;
	wrong.centres[4].feature[KMEANS_FEATURES - 1]++;
	CHECK(fails_with(&wrong, "centre 4 is not the mean"));
	wrong = right;
	wrong.previous[right.membership[0]] = (struct point){ 0 };
	CHECK(fails_with(&wrong, "point 0 is not with its nearest"));
	stop(&right);
}

static void the_check_finds_one_bit_of_a_point_that_memory_lost(void)
{
	struct kmeans kmeans = start(2, false);

	kmeans.points[POINTS - 1].feature[7] ^= 1;
	CHECK(kmeans_run(&kmeans, POINTS + 10) == 0);
	CHECK(fails_with(&kmeans, "is not the mean"));
	stop(&kmeans);
}

int main(void)
{
	RUN(any_threads_with_either_layout_find_the_textbook_centres);
	RUN(a_short_iteration_comes_first_and_may_leave_clusters_and_threads_empty);
	RUN(the_counters_of_8_threads_share_three_lines_or_have_one_each);
	RUN(each_thread_counts_an_equal_share_in_its_own_counters);
	RUN(the_check_finds_any_one_wrong_membership);
	RUN(the_check_finds_a_lost_count_a_moved_centre_and_a_far_centre);
	RUN(the_check_finds_one_bit_of_a_point_that_memory_lost);
	return finish();
}
