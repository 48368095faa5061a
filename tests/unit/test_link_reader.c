// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "base/files.h"
#include "link/reader.h"

#define PCM_HEADER "System,System,System,System,System,\nDate,Time,TotalUPIin,IPC,TotalUPIout,"
#define NUMA_HEADER "Core,IPC,Instructions,Cycles,Local DRAM accesses,Remote DRAM accesses \n"

static const char pcm_rows[] = PCM_HEADER "\n2026-01-31,23:59:59.500,10.50,1.00,30.25,"
					  "\n2026-02-01,00:00:00.750,20.00,1.00,50.75,";
static const char numa_blocks[] = "INFO: a notice, with a comma\n"
				  "Time elapsed: 1000 ms\n" NUMA_HEADER "0,0.5,1,2,700,30,\n"
				  "1,-nan,0,0,0,0,\n*,0.5,1,2,700,30,\n\n"
				  "DEBUG: caught a signal\n"
				  "Time elapsed: 1500 ms\n" NUMA_HEADER "0,0.5,1,2,100,45,\n"
				  "*,0.5,1,2,100,45,";
static const char perf_lines[] = "     1.000000000;S0;1;900;;upi_tx;1000;100.00;;\n"
				 "     1.000000000;S0;1;1800;;upi_rx;1000;100.00;;\n"
				 "     1.250000000;S0;1;90;;upi_tx;250;100.00;;\n"
				 "     1.250000000;S0;1;180;;upi_rx";

static struct link_sums sum_file(enum link_tool tool, int fd, unsigned long skip)
{
	struct link_request request = { .interval_ns = NS_PER_S, .data_fd = fd };
	off_t offset = lseek(fd, 0, SEEK_CUR);
	struct link_sums sums;

	CHECK(link_sum(tool, &request, skip, &sums) == 0);
	/* The collector writes at this offset. */
	CHECK(lseek(fd, 0, SEEK_CUR) == offset);
	close(fd);
	return sums;
}

static struct link_sums sum_part(enum link_tool tool, const char *text, size_t length,
				 unsigned long skip)
{
	int fd = memfd_create("data", 0);

	CHECK(write(fd, text, length) == (ssize_t)length);
	return sum_file(tool, fd, skip);
}

static struct link_sums sum(enum link_tool tool, const char *text)
{
	return sum_part(tool, text, strlen(text), 0);
}

static bool near(double value, double expected)
{
	return fabs(value - expected) <= 1e-6 * expected;
}

static bool gives(struct link_sums sums, double first, double second, double covered_s)
{
	return near(sums.figures[0], first) && near(sums.figures[1], second) &&
	       near(sums.covered_s, covered_s);
}

static bool gives_nothing(struct link_sums sums)
{
	return isnan(sums.figures[0]) && isnan(sums.figures[1]) && sums.covered_s == 0;
}

static void pcm_rows_are_megabytes_over_the_time_between_stamps(void)
{
	CHECK(gives(sum(LINK_PCM, pcm_rows), 30.5e6, 81e6, 2.25));
}

static void pcm_columns_are_found_by_name(void)
{
	CHECK(gives(sum(LINK_PCM, "Date,Time,TotalUPIout,UPI0,UPItoMC,TotalUPIin,\n"
				  "2026-01-01,10:00:00.000,7,  3%,-1,2,"),
		    2e6, 7e6, 1));
	CHECK(gives(sum(LINK_PCM, "System;;;;\nDate;Time;TotalQPIin;TotalQPIout;\n"
				  "2018-01-01;10:00:00.000;2.61e+03; 14 ;"),
		    2.61e9, 14e6, 1));
}

static void pcm_without_incoming_column_gives_only_outgoing_bytes(void)
{
	struct link_sums sums = sum(LINK_PCM, "Date,Time,TotalQPIout,\n2026-01-01,10:00:00.000,7,");

	CHECK(isnan(sums.figures[0]) && near(sums.figures[1], 7e6));
}

static void pcm_without_links_gives_nothing(void)
{
	struct link_sums sums = sum(LINK_PCM, "Date,Time,IPC,\n2026-01-01,10:00:00.000,1.5,");

	CHECK(gives_nothing(sums) && sums.samples == 1 && sums.blank_s == 1);
}

static void zeros_and_non_numbers_are_missing_data(void)
{
	struct link_sums sums = sum(LINK_PCM, PCM_HEADER "\n2026-01-01,10:00:01.000,1,1,2,"
							 "\n2026-01-01,10:00:02.000,0.00,1,0.00,"
							 "\n2026-01-01,10:00:03.000,-nan,1,5,"
							 "\n2026-01-01,10:00:04.000,5,1,-1,");

	CHECK(gives(sums, 1e6, 2e6, 1) && sums.zero_s == 1 && sums.blank_s == 2);
}

static void more_than_the_hardware_carries_is_missing_data(void)
{
	struct link_sums sums = sum(LINK_PCM, "Date,Time,TotalUPIin,TotalUPIout,UPI0,UPI0,"
					      "\n2026-01-01,10:00:01.000,1,2,1,1%,"
					      "\n2026-01-01,10:00:02.000,18446744073000.00,2,1,1%,"
					      "\n2026-01-01,10:00:04.000,256001,2,256001,1%,"
					      "\n2026-01-01,10:00:06.000,256000,2,256000,1%,");

	CHECK(gives(sums, 256001e6, 4e6, 3) && sums.wrapped_s == 3);
	sums = sum(LINK_PERF, "1.0;S0;1;281474976710000;;upi_tx;1000;100.00;;\n"
			      "1.0;S0;1;9;;upi_rx;1000;100.00;;\n"
			      "2.0;S0;1;18;;upi_tx;1000;100.00;;\n"
			      "2.0;S0;1;9;;upi_rx;1000;100.00;;\n");
	CHECK(gives(sums, 64, 128, 1) && sums.wrapped_s == 1);
	sums = sum(LINK_PCM_NUMA,
		   "Time elapsed: 1000 ms\n" NUMA_HEADER "*,0.5,1,2,700,281474976710000,\n");
	CHECK(gives_nothing(sums) && sums.wrapped_s == 1);
}

static void a_clock_set_back_counts_as_one_interval(void)
{
	CHECK(gives(sum(LINK_PCM, PCM_HEADER "\n2026-01-01,10:00:01.000,1,1,2,"
					     "\n2026-01-01,09:00:00.000,1,1,2,"),
		    2e6, 4e6, 2));
}

static void pcm_numa_sums_total_rows_alone(void)
{
	CHECK(gives(sum(LINK_PCM_NUMA, numa_blocks), 800, 75, 2.5));
}

static void pcm_numa_columns_are_found_by_name(void)
{
	CHECK(gives(sum(LINK_PCM_NUMA, "Time elapsed: 500 ms\n"
				       "Core,Remote DRAM accesses,Local DRAM accesses \n*,3,9,\n"),
		    9, 3, 0.5));
}

static void nine_upi_flits_are_a_cache_line(void)
{
	struct link_sums sums = sum(LINK_PERF, perf_lines);

	CHECK(gives(sums, 220 * 64, 110 * 64, 1.25) && !sums.scaled);
}

static void qpi_needs_both_classes_of_received_data(void)
{
#define TWO_EVENTS "1.0;S0;1;1;;qpi_tx;1;100.00;;\n1.0;S0;1;2;;qpi_rx_drs;1;100.00;;\n"
	CHECK(gives_nothing(sum(LINK_PERF, TWO_EVENTS)));
	CHECK(gives(sum(LINK_PERF, TWO_EVENTS "1.0;S0;1;4;;qpi_rx_ncb;1;100.00;;\n"), 48, 8, 1));
}

static void perf_samples_that_were_not_counted_or_were_scaled_say_so(void)
{
	struct link_sums sums = sum(LINK_PERF, "1.0;S0;1;9;;upi_tx;1;100.00;;\n"
					       "1.0;S0;1;<not counted>;;upi_rx;0;0.00;;\n"
					       "2.0;S0;1;9;;upi_tx;1;49.90;;\n"
					       "2.0;S0;1;18;;upi_rx;1;100.00;;\n");

	CHECK(gives(sums, 128, 64, 1) && sums.blank_s == 1 && sums.scaled);
}

static void skipped_samples_are_counted_but_not_summed(void)
{
	struct link_sums sums = sum_part(LINK_PCM, pcm_rows, strlen(pcm_rows), 1);

	CHECK(gives(sums, 20e6, 50.75e6, 1.25) && sums.samples == 2);
	CHECK(gives(sum_part(LINK_PERF, perf_lines, strlen(perf_lines), 1), 1280, 640, 0.25));
}

/* @text ends with the last byte that its second sample needs. */
static void check_cuts(enum link_tool tool, const char *text, double first, double second)
{
	struct link_sums sums = { 0 };

	for (size_t length = 0; length < strlen(text); length++) {
		sums = sum_part(tool, text, length, 0);
		CHECK(sums.samples ? gives(sums, first, second, 1) : gives_nothing(sums));
	}
	CHECK(sums.samples == 1);
}

static void a_file_cut_at_any_byte_gives_only_whole_samples(void)
{
	check_cuts(LINK_PCM, pcm_rows, 10.5e6, 30.25e6);
	check_cuts(LINK_PCM_NUMA, numa_blocks, 700, 30);
	check_cuts(LINK_PERF, perf_lines, 200 * 64, 100 * 64);
}

static void an_unreadable_file_is_an_error(void)
{
	struct link_request request = { .data_fd = -1 };
	struct link_sums sums;

	CHECK(link_sum(LINK_PCM, &request, 0, &sums) == -1 && gives_nothing(sums));
	CHECK(strstr(last_error(), "cannot read the data of pcm"));
}

static void payload_is_comparable_between_collectors(void)
{
	struct link_totals totals = { .tool = LINK_PERF, .in_bytes = 640, .out_bytes = 320 };

	CHECK(link_payload_bytes(&totals) == 960);
	totals = (struct link_totals){ .tool = LINK_PCM, .in_bytes = 960, .out_bytes = 2400 };
	CHECK(link_payload_bytes(&totals) == 960);
	link_totals_missing(&totals, "no counters");
	CHECK(isnan(link_payload_bytes(&totals)));
}

static struct link_sums sum_corpus(enum link_tool tool, const char *name)
{
	return sum_file(tool, open(path("%s/pcm/%s", getenv("TIEREMU_CORPUS"), name).s, O_RDONLY),
			0);
}

static void real_captures_give_their_known_totals(void)
{
	struct link_sums sums = sum_corpus(LINK_PCM, "pcm-icx-2s.csv");

	CHECK(sums.samples == 58 && gives(sums, 757978.02e6, 1730640.87e6, 58.003));
	sums = sum_corpus(LINK_PCM, "pcm-clx-2s.csv");
	CHECK(sums.samples == 58 && near(sums.figures[0], 12082.39e6));
	sums = sum_corpus(LINK_PCM, "pcm-v2.8-qpi-no-links.csv");
	CHECK(sums.samples == 10 && gives_nothing(sums));
	sums = sum_corpus(LINK_PCM, "pcm-2019-1s-doubled-header.csv");
	CHECK(sums.samples == 8 && gives_nothing(sums));
	sums = sum_corpus(LINK_PCM_NUMA, "pcm-numa-spr-2s.csv");
	CHECK(sums.samples == 1 && gives(sums, 45774918, 28103474, 2.005));
}

static void a_time_that_cannot_be_counts_as_one_interval(void)
{
	CHECK(gives(sum(LINK_PERF, "5;9;;upi_tx\n5;9;;upi_rx\n2;9;;upi_tx\n2;9;;upi_rx\n"), 128,
		    128, 6));
	CHECK(gives(sum(LINK_PCM_NUMA, "Time elapsed: nan ms\n" NUMA_HEADER "*,1,1,1,7,3,\n"
				       "Time elapsed: -9000 ms\n" NUMA_HEADER "*,1,1,1,7,3,\n"),
		    14, 6, 2));
	CHECK(gives(sum(LINK_PCM, PCM_HEADER "\n2026-01-01,10:00:01.000,1,1,2,"
					     "\n2026-01-01,10:00:02.1e999,1,1,2,"),
		    2e6, 4e6, 2));
}

static void a_count_past_64_bits_is_missing_data(void)
{
	CHECK(gives_nothing(sum(LINK_PCM, PCM_HEADER "\n2026-01-01,10:00:01.000,2e307,1,2,")));
	CHECK(gives_nothing(sum(LINK_PERF, "1;9e307;;upi_tx\n1;9;;upi_rx\n")));
}

int main(void)
{
	RUN(pcm_rows_are_megabytes_over_the_time_between_stamps);
	RUN(pcm_columns_are_found_by_name);
	RUN(pcm_without_incoming_column_gives_only_outgoing_bytes);
	RUN(pcm_without_links_gives_nothing);
	RUN(zeros_and_non_numbers_are_missing_data);
	RUN(a_count_past_64_bits_is_missing_data);
	RUN(more_than_the_hardware_carries_is_missing_data);
	RUN(a_clock_set_back_counts_as_one_interval);
	RUN(a_time_that_cannot_be_counts_as_one_interval);
	RUN(pcm_numa_sums_total_rows_alone);
	RUN(pcm_numa_columns_are_found_by_name);
	RUN(nine_upi_flits_are_a_cache_line);
	RUN(qpi_needs_both_classes_of_received_data);
	RUN(perf_samples_that_were_not_counted_or_were_scaled_say_so);
	RUN(skipped_samples_are_counted_but_not_summed);
	RUN(a_file_cut_at_any_byte_gives_only_whole_samples);
	RUN(an_unreadable_file_is_an_error);
	RUN(payload_is_comparable_between_collectors);
	if (getenv("TIEREMU_CORPUS"))
		RUN(real_captures_give_their_known_totals);
	return finish();
}
