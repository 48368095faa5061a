// SPDX-License-Identifier: MIT
/* Buffers that the kernel holds on to, while all else is evicted. The budget is at most 4 MiB. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "cases.h"

#define BUDGET (4 * MIB)
#define LARGE (2 * BUDGET)
/* It starts and ends within chunks, whose other pages are free to go. */
#define BUFFER_AT (3 * PAGE)
#define BUFFER_BYTES (256 * KIB)

static char *region, *buffer, *other;
static char local[BUFFER_BYTES] __attribute__((aligned(PAGE)));

static struct {
	int fd;
	struct io_uring_params layout;
	char *queues;
	struct io_uring_sqe *entry;
} ring;

static void begin(void)
{
	region = rmap_alloc(LARGE);
	other = rmap_alloc(LARGE);
	MUST(region && other);
	buffer = region + BUFFER_AT;
	fill(region, BUFFER_AT, 1);
	fill(buffer, BUFFER_BYTES, 1);
	fill(buffer + BUFFER_BYTES, PAGE, 1);
}

static void evict_all(void)
{
	for (size_t at = 0; at < LARGE; at += PAGE)
		other[at]++;
	MUST(resident(region, LARGE) + resident(other, LARGE) <= BUDGET);
}

static void neighbours_are_right(void)
{
	MUST(is_filled(region, BUFFER_AT, 1) && is_filled(buffer + BUFFER_BYTES, PAGE, 1));
}

static void open_ring(void)
{
	ring.fd = syscall(SYS_io_uring_setup, 1, &ring.layout);
	ring.queues = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
	ring.entry = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, IORING_OFF_SQES);
	MUST(ring.queues != MAP_FAILED && ring.entry != MAP_FAILED);
}

static bool registers(char *start, size_t bytes)
{
	return !syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_BUFFERS,
			&(struct iovec){ start, bytes }, 1);
}

static void unregister(void)
{
	MUST(!syscall(SYS_io_uring_register, ring.fd, IORING_UNREGISTER_BUFFERS, NULL, 0));
}

static void through_ring(int operation, int file, char *start, size_t bytes)
{
	const struct io_uring_cqe *ends = (void *)(ring.queues + ring.layout.cq_off.cqes);
	atomic_uint *head = (void *)(ring.queues + ring.layout.cq_off.head);

	*ring.entry = (struct io_uring_sqe){
		.opcode = operation, .fd = file, .addr = (uintptr_t)start, .len = bytes
	};
	++*(atomic_uint *)(ring.queues + ring.layout.sq_off.tail);
	MUST(syscall(SYS_io_uring_enter, ring.fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L) == 1);
	MUST(ends[*head % ring.layout.cq_entries].res == (int)bytes);
	++*head;
}

static int file_of(uint64_t seed)
{
	int file = memfd_create("file", 0);

	fill(local, BUFFER_BYTES, seed);
	MUST(write(file, local, BUFFER_BYTES) == BUFFER_BYTES);
	return file;
}

static void registered(void)
{
	int file = file_of(2);

	begin();
	open_ring();
	MUST(registers(buffer, BUFFER_BYTES));
	evict_all();
	through_ring(IORING_OP_READ_FIXED, file, buffer, BUFFER_BYTES);
	MUST(is_filled(buffer, BUFFER_BYTES, 2));
	evict_all();
	fill(buffer, BUFFER_BYTES, 3);
	through_ring(IORING_OP_WRITE_FIXED, file, buffer, BUFFER_BYTES);
	MUST(pread(file, local, BUFFER_BYTES, 0) > 0 && is_filled(local, BUFFER_BYTES, 3));
	neighbours_are_right();
	unregister();
	for (int pass = 0; resident(region, LARGE); pass++) {
		MUST(pass < 20);
		evict_all();
	}
	MUST(is_filled(buffer, BUFFER_BYTES, 3));
	neighbours_are_right();
}

/* With privilege. A read from a pipe faults with its ring locked, and that needs evictions. */
static void beside_registered(void)
{
	int ends[2];

	begin();
	open_ring();
	MUST(registers(buffer, BUFFER_BYTES));
	evict_all();
	fill(local, BUFFER_BYTES, 2);
	MUST(!pipe2(ends, O_NONBLOCK) && fcntl(ends[0], F_SETPIPE_SZ, BUFFER_BYTES) > 0);
	MUST(write(ends[1], local, BUFFER_BYTES) == BUFFER_BYTES);
	through_ring(IORING_OP_READ, ends[0], region + MIB, BUFFER_BYTES);
	MUST(is_filled(region + MIB, BUFFER_BYTES, 2) && is_filled(buffer, BUFFER_BYTES, 1));
}

/* Each half fits, so that it can be registered with no privilege. */
static void too_much(void)
{
	begin();
	for (char *half = other; half <= other + BUDGET / 2; half += BUDGET / 2) {
		open_ring();
		memset(half, 1, BUDGET / 2);
		MUST(registers(half, BUDGET / 2));
	}
	fill(region, LARGE, 1);
}

/* As before Linux 6.8. */
static void refuse_uffdio_move(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, _IOWR(0xaa, 0x05, uint64_t[5]), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
		      &(struct sock_fprog){ sizeof(steps) / sizeof(*steps), steps }));
}

static void registered_without_move(void)
{
	refuse_uffdio_move();
	registered();
}

/* Only its thread's table of rings has it. Which chunks it holds cannot be known. */
static void in_a_hidden_ring(void)
{
	struct io_uring_rsrc_update entry = { .offset = -1U };

	refuse_uffdio_move();
	begin();
	open_ring();
	MUST(registers(buffer, BUFFER_BYTES));
	entry.data = ring.fd;
	MUST(syscall(SYS_io_uring_register, ring.fd, IORING_REGISTER_RING_FDS, &entry, 1) == 1);
	MUST(!munmap(ring.queues, PAGE) && !munmap(ring.entry, PAGE) && !close(ring.fd));
	evict_all();
}

/*
 * A pipe holds pages as the drivers of cards and of network file systems may: with no pin, and here
 * with no write that would have made them dirty.
 */
static void referenced(bool is_clean)
{
	int ends[2];

	MUST(!pipe(ends) && fcntl(ends[0], F_SETPIPE_SZ, BUFFER_BYTES) > 0);
	if (is_clean) {
		evict_all();
		MUST(!resident(buffer, BUFFER_BYTES));
		MUST(is_filled(buffer, BUFFER_BYTES, 1));
	}
	MUST(vmsplice(ends[1], &(struct iovec){ buffer, BUFFER_BYTES }, 1, 0) == BUFFER_BYTES);
	evict_all();
	fill(buffer, BUFFER_BYTES, 2);
	MUST(read(ends[0], local, BUFFER_BYTES) > 0 && is_filled(local, BUFFER_BYTES, 2));
	neighbours_are_right();
}

static void by_a_driver(void)
{
	begin();
	FAILS(ioctl(memfd_create("device", 0), BLKROGET, &(int){ 0 }), ENOTTY);
	referenced(true);
}

/* In a mount namespace of its own. */
static void by_a_file_system(void)
{
	begin();
	fill(other, LARGE, 1);
	MUST(!mount("none", ".", "overlay", 0, "lowerdir=/usr/bin:/usr/lib"));
	fill(buffer, BUFFER_BYTES, 1);
	referenced(false);
}

static atomic_bool over;

static void *evict_until_over(void *unused)
{
	/* Chunks that come back at once count as much in use as the buffers. */
	for (uint64_t step = 0; !over; step++)
		(void)*(volatile char *)(other + scramble(step) % LARGE);
	return unused;
}

/* Only the buffers are written, so this counts their evictions. */
static bool has_evicted_enough(void)
{
	return counters().stored_bytes >= size_from(arguments[0]);
}

/* SIZE FILE. An eviction can come at any moment of a read. One before it may fail it. */
static void in_flight(void)
{
	int file = open(arguments[1], O_RDWR | O_CREAT | O_DIRECT, 0600);
	aio_context_t context = 0;
	uint64_t reads = 0;
	pthread_t evictor;

	begin();
	MUST(file >= 0 && !syscall(SYS_io_setup, 16, &context));
	fill(local, BUFFER_BYTES, 2);
	MUST(write(file, local, BUFFER_BYTES) == BUFFER_BYTES && !fsync(file));
	MUST(!pthread_create(&evictor, NULL, evict_until_over, NULL));
	while (!has_evicted_enough()) {
		struct io_event ends[8];
		struct iocb orders[8];

		for (size_t i = 0; i < 8; i++) {
			orders[i] = (struct iocb){ .aio_fildes = file,
						   .aio_buf = (uintptr_t)region + i * BUFFER_BYTES,
						   .aio_nbytes = BUFFER_BYTES,
						   .aio_data = i };
			fill(region + i * BUFFER_BYTES, BUFFER_BYTES, 1);
		}
		for (size_t i = 0; i < 8; i++)
			MUST(syscall(SYS_io_submit, context, 1L, &(void *){ orders + i }) == 1);
		MUST(syscall(SYS_io_getevents, context, 8L, 8L, ends, NULL) == 8);
		for (size_t i = 0; i < 8; i++)
			if (ends[i].res == BUFFER_BYTES) {
				MUST(is_filled(region + ends[i].data * BUFFER_BYTES, BUFFER_BYTES,
					       2));
				reads++;
			}
	}
	over = true;
	pthread_join(evictor, NULL);
	MUST(reads);
}

/* SIZE. The same for a buffer that is registered, filled and given up in quick turns. */
static void briefly_registered(void)
{
	int files[] = { file_of(2), file_of(3) };
	uint64_t reads = 0;
	pthread_t evictor;

	begin();
	open_ring();
	MUST(!pthread_create(&evictor, NULL, evict_until_over, NULL));
	for (uint64_t round = 0; !has_evicted_enough(); round++) {
		buffer[0] = 0;
		if (!registers(buffer, PAGE))
			continue;
		through_ring(IORING_OP_READ_FIXED, files[round % 2], buffer, PAGE);
		unregister();
		sleep_ns(round % 8 * 20 * NS_PER_US);
		MUST(is_filled(buffer, PAGE, 2 + round % 2));
		reads++;
	}
	over = true;
	pthread_join(evictor, NULL);
	MUST(reads);
}

MAIN(CASE(registered), CASE(beside_registered), CASE(too_much), CASE(registered_without_move),
     CASE(in_a_hidden_ring), CASE(by_a_driver), CASE(by_a_file_system), CASE(in_flight),
     CASE(briefly_registered))
