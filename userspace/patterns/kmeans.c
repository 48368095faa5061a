// SPDX-License-Identifier: MIT
#include "patterns/kmeans.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/seeded.h"
#include "patterns/team.h"

#define SEED 1
/* Four features of 12 bits, so that a squared distance fits in 31. */
#define FEATURE_MASK UINT64_C(0x0fff0fff0fff0fff)
/* Two lines, since a miss also fetches the line beside it. */
#define PADDED_COUNTER_BYTES (2 * LINE_BYTES)
/* A page for each thread, so that the counters are all that threads can share. */
#define SUMS_BYTES 4096
#define NO_CLUSTER UINT32_MAX
/* The check finds the nearest centre again for one point in so many. */
#define CHECK_EVERY 61

struct sums {
	uint64_t of[KMEANS_CLUSTERS][KMEANS_FEATURES];
};

_Static_assert(sizeof(struct sums) <= SUMS_BYTES, "a thread's sums fit in its page");

static struct point seeded_point(size_t index)
{
	uint64_t words[sizeof(struct point) / sizeof(uint64_t)];
	struct point point;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = seeded(SEED, index * ARRAY_SIZE(words) + i) & FEATURE_MASK;
	memcpy(&point, words, sizeof(point));
	return point;
}

static struct sums *thread_sums(const struct kmeans *kmeans, size_t thread)
{
	return (struct sums *)(kmeans->partial.base + thread * SUMS_BYTES);
}

/*
 * The paper's partial_new_centers_len[thread][cluster]. Packed, the counters of 8 threads lie in
 * three lines. The paper's fix gives each counter a line of its own.
 */
uint32_t *kmeans_counter(const struct kmeans *kmeans, size_t thread, size_t cluster)
{
	size_t stride = kmeans->false_sharing ? sizeof(uint32_t) : PADDED_COUNTER_BYTES;
	char *counters = kmeans->partial.base + kmeans->threads * SUMS_BYTES;

	return (uint32_t *)(counters + (thread * KMEANS_CLUSTERS + cluster) * stride);
}

int kmeans_init(struct kmeans *kmeans, const struct buffer *buffer, size_t threads,
		bool false_sharing)
{
	size_t count = buffer->bytes / KMEANS_BYTES_PER_POINT;

	*kmeans = (struct kmeans){
		.points = (struct point *)buffer->base,
		.membership = (uint32_t *)(buffer->base + count * sizeof(struct point)),
		.count = count,
		.threads = threads,
		.false_sharing = false_sharing,
	};
	if (buffer_map(&kmeans->partial,
		       threads * (SUMS_BYTES + KMEANS_CLUSTERS * PADDED_COUNTER_BYTES)))
		return -1;
	/* Touched before the points, so that a cap on local memory does not make it remote. */
	memset(kmeans->partial.base, 0, kmeans->partial.bytes);

	for (size_t i = 0; i < count; i++)
		kmeans->points[i] = seeded_point(i);
	for (size_t i = 0; i < count; i++)
		kmeans->membership[i] = NO_CLUSTER;
	for (size_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++)
		kmeans->centres[cluster] = seeded_point(cluster);
	return 0;
}

void kmeans_free(struct kmeans *kmeans)
{
	buffer_unmap(&kmeans->partial);
}

/* A tie goes to the first. */
static uint32_t nearest(const struct point *centres, const struct point *point)
{
	int32_t least = INT32_MAX;
	uint32_t best = 0;

	for (uint32_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++) {
		int32_t distance = 0;

		for (size_t f = 0; f < KMEANS_FEATURES; f++) {
			int16_t difference = point->feature[f] - centres[cluster].feature[f];

			distance += difference * difference;
		}
		if (distance < least) {
			least = distance;
			best = cluster;
		}
	}
	return best;
}

static void add_point(struct sums *sums, uint32_t cluster, const struct point *point)
{
	for (size_t f = 0; f < KMEANS_FEATURES; f++)
		sums->of[cluster][f] += (uint16_t)point->feature[f];
}

static void assign_share(void *shared, size_t thread)
{
	const struct kmeans *kmeans = shared;
	size_t end = kmeans->taken * (thread + 1) / kmeans->threads;
	struct sums *sums = thread_sums(kmeans, thread);

	for (size_t i = kmeans->taken * thread / kmeans->threads; i < end; i++) {
		uint32_t cluster = nearest(kmeans->previous, &kmeans->points[i]);
		/* The store for each point is the sharing, so no compiler may gather them. */
		volatile uint32_t *counter = kmeans_counter(kmeans, thread, cluster);

		add_point(sums, cluster, &kmeans->points[i]);
		++*counter;
		kmeans->membership[i] = cluster;
	}
}

static void move_centre(struct kmeans *kmeans, size_t cluster)
{
	uint64_t *sum = kmeans->sums[cluster], size = 0;

	memset(sum, 0, sizeof(kmeans->sums[cluster]));
	for (size_t thread = 0; thread < kmeans->threads; thread++) {
		size += *kmeans_counter(kmeans, thread, cluster);
		for (size_t f = 0; f < KMEANS_FEATURES; f++)
			sum[f] += thread_sums(kmeans, thread)->of[cluster][f];
	}
	kmeans->sizes[cluster] = size;
	/* A centre with no points stays where it is. */
	for (size_t f = 0; size && f < KMEANS_FEATURES; f++)
		kmeans->centres[cluster].feature[f] = sum[f] / size;
}

int kmeans_run(struct kmeans *kmeans, uint64_t steps)
{
	for (; steps; steps -= kmeans->taken) {
		kmeans->taken = steps % kmeans->count ?: kmeans->count;
		memcpy(kmeans->previous, kmeans->centres, sizeof(kmeans->previous));
		memset(kmeans->partial.base, 0, kmeans->partial.bytes);
		if (team_run(kmeans->threads, assign_share, kmeans))
			return -1;
		for (size_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++)
			move_centre(kmeans, cluster);
		kmeans->iterations++;
	}
	return 0;
}

static bool centre_is_mean(const struct kmeans *kmeans, size_t cluster)
{
	uint64_t size = kmeans->sizes[cluster];

	for (size_t f = 0; size && f < KMEANS_FEATURES; f++)
		if ((uint64_t)kmeans->centres[cluster].feature[f] !=
		    kmeans->sums[cluster][f] / size)
			return false;
	return true;
}

int kmeans_check(const struct kmeans *kmeans, uint64_t *checksum)
{
	uint64_t sizes[KMEANS_CLUSTERS] = { 0 };
	struct sums sums = { 0 };

	for (size_t i = 0; i < kmeans->taken; i++) {
		struct point point = seeded_point(i);
		uint32_t cluster = kmeans->membership[i];

		if (cluster >= KMEANS_CLUSTERS ||
		    (i % CHECK_EVERY == 0 && cluster != nearest(kmeans->previous, &point)))
			return fail("point %zu is not with its nearest centre", i);
		add_point(&sums, cluster, &point);
		sizes[cluster]++;
	}

	*checksum = 0;
	for (size_t cluster = 0; cluster < KMEANS_CLUSTERS; cluster++) {
		if (sizes[cluster] != kmeans->sizes[cluster])
			return fail("cluster %zu has %" PRIu64 " points, but %" PRIu64
				    " were counted",
				    cluster, sizes[cluster], kmeans->sizes[cluster]);
		if (memcmp(sums.of[cluster], kmeans->sums[cluster], sizeof(sums.of[cluster])) !=
			    0 ||
		    !centre_is_mean(kmeans, cluster))
			return fail("centre %zu is not the mean of its points", cluster);
		for (size_t f = 0; f < KMEANS_FEATURES; f++)
			*checksum = seeded(*checksum, sums.of[cluster][f]);
	}
	return 0;
}
