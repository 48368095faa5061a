// SPDX-License-Identifier: MIT
#include "rmap/client/core/listings.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool any_number(const char *folder, bool (*matches)(int number))
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char entries[4096] __attribute__((aligned(8)));
	const struct dirent64 *entry;
	bool found = false;
	ssize_t size;

	if (fd < 0)
		return true;
	while (!found && (size = getdents64(fd, entries, sizeof(entries))) > 0)
		for (ssize_t at = 0; !found && at < size; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(entries + at);
			found = entry->d_name[0] != '.' && matches(strtol(entry->d_name, NULL, 10));
		}
	close(fd);
	return found;
}

bool any_line(int fd, bool (*matches)(const char *line, void *context), void *context)
{
	char block[4096], line[256];
	size_t length = 0;
	ssize_t size;

	while ((size = read(fd, block, sizeof(block))) > 0)
		for (ssize_t i = 0; i < size; i++)
			if (block[i] == '\n') {
				line[length] = '\0';
				if (matches(line, context))
					return true;
				length = 0;
			} else if (length < sizeof(line) - 1) {
				line[length++] = block[i];
			}
	return size < 0;
}
