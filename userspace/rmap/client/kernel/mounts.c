// SPDX-License-Identifier: MIT
#include "rmap/client/kernel/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rmap/client/core/listings.h"
#include "rmap/client/core/settings.h"

/* Those whose direct I/O pins, on a kernel that has UFFDIO_MOVE; and those that have none. */
static const char harmless[] =
	" btrfs ext2 ext3 ext4 vfat xfs"
	" autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs fusectl"
	" hugetlbfs mqueue nfsd nsfs proc pstore ramfs rpc_pipefs securityfs selinuxfs"
	" squashfs sysfs tmpfs tracefs ";

static int table = -1;
static bool may_hold;

static bool is_unknown(const char *line, void *unused)
{
	char type[32] = " ";

	(void)unused;
	if (sscanf(line, "%*s %*s %29s", type + 1) != 1)
		return true;
	type[strlen(type)] = ' ';
	return !strstr(harmless, type);
}

static void look(void)
{
	may_hold = may_hold || lseek(table, 0, SEEK_SET) || any_line(table, is_unknown, NULL);
}

void mounts_start(void)
{
	table = descriptor_moved_up(open("/proc/thread-self/mounts", O_RDONLY | O_CLOEXEC));
	look();
}

void mounts_stop(void)
{
	close(table);
	table = -1;
}

bool mounts_may_hold(void)
{
	if (!may_hold && poll(&(struct pollfd){ table, POLLPRI, 0 }, 1, 0))
		look();
	return may_hold;
}
