// SPDX-License-Identifier: MIT
#include "rmap/client/kernel/holders.h"

#include <linux/sockios.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#include "rmap/client/core/guard.h"
#include "rmap/client/core/next.h"
#include "rmap/client/kernel/mounts.h"

#define EACH(of) of(ioctl)
STAND_IN_FRONT_OF(EACH)

/* The requests of terminals and of plain descriptors, such as FIONREAD. */
#define TERMINAL_IOC_TYPE 'T'

static atomic_bool has_driver;

/* Loaded by dlopen(), this library sees no calls, and must fear the worst. */
__attribute__((constructor)) static void see_if_in_front(void)
{
	if (!dlsym(RTLD_NEXT, "ioctl") || dlsym(RTLD_DEFAULT, "ioctl") == dlsym(RTLD_NEXT, "ioctl"))
		has_driver = true;
}

bool holders_may_hide(bool is_dirty)
{
	return has_driver || (is_dirty && mounts_may_hold());
}

/* As in glibc, an argument that was not given is taken all the same, and then not used. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list more;
	long argument;

	va_start(more, request);
	argument = va_arg(more, long);
	va_end(more);
	if (!own_code && _IOC_TYPE(request) != TERMINAL_IOC_TYPE &&
	    _IOC_TYPE(request) != SOCK_IOC_TYPE)
		has_driver = true;
	return NEXT(ioctl)(fd, request, argument);
}
