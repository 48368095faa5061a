// SPDX-License-Identifier: MIT
#include "machine/msr.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/error.h"

static const char *remedy(void)
{
	if (errno == EPERM || errno == EACCES)
		return "it needs root outside any container, no kernel lockdown (as under Secure Boot), and no msr.allow_writes=off";
	if (errno == ENOENT || errno == ENXIO)
		return "bring that CPU online, and run 'modprobe msr'";
	return "the CPU or its hypervisor lacks it; run on bare metal";
}

static int transfer(const char *device, unsigned int address, bool writing, uint64_t *value)
{
	int fd = open(device, (writing ? O_WRONLY : O_RDONLY) | O_CLOEXEC), result = 0;

	if (fd < 0)
		return fail("cannot open %s: %m; %s", device, remedy());
	errno = EIO;
	if ((writing ? pwrite(fd, value, sizeof(*value), address)
		     : pread(fd, value, sizeof(*value), address)) != sizeof(*value))
		result = fail("cannot %s MSR %#x of %s: %m; %s", writing ? "write" : "read",
			      address, device, remedy());
	close(fd);
	return result;
}

int msr_read(const char *device, unsigned int address, uint64_t *value)
{
	return transfer(device, address, false, value);
}

int msr_set_bits(const char *device, unsigned int address, uint64_t bits, uint64_t wanted)
{
	uint64_t value;

	if (msr_read(device, address, &value))
		return -1;
	if (!((value ^ wanted) & bits))
		return 0;
	value = (value & ~bits) | (wanted & bits);
	if (transfer(device, address, true, &value) || msr_read(device, address, &value))
		return -1;
	if ((value ^ wanted) & bits)
		return fail(
			"%s ignores writes to MSR %#x, as under most hypervisors; run on bare metal",
			device, address);
	return 0;
}
