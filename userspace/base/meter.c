// SPDX-License-Identifier: MIT
#include "base/meter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

int meter_create(void)
{
	int fd = memfd_create("meter", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && !ftruncate(fd, sizeof(struct meter)) && !fcntl(fd, F_ADD_SEALS, SEALS))
		return fd;
	record_error("cannot make memory to share with lbench: %m");
	if (fd >= 0)
		close(fd);
	return -1;
}

struct meter *meter_map(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct meter *meter;
	struct stat status;

	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) ||
	    status.st_size != sizeof(*meter)) {
		record_error("descriptor %d is no meter; leave --meter-fd to 'tieremu run'", fd);
		return NULL;
	}
	meter = mmap(NULL, sizeof(*meter), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (meter != MAP_FAILED)
		return meter;
	record_error("cannot map the memory shared with lbench: %m");
	return NULL;
}

void meter_unmap(struct meter *meter)
{
	if (meter)
		munmap(meter, sizeof(*meter));
}
