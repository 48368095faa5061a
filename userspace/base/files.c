// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

__attribute__((format(printf, 1, 0))) static struct path vpath(const char *format, va_list args)
{
	struct path result;

	if (vsnprintf(result.s, sizeof(result.s), format, args) >= (int)sizeof(result.s))
		result.s[0] = '\0';
	return result;
}

struct path path(const char *format, ...)
{
	struct path result;
	va_list args;

	va_start(args, format);
	result = vpath(format, args);
	va_end(args);
	return result;
}

struct path sys_path(const char *format, ...)
{
	const char *root = getenv("TIEREMU_SYSROOT");
	struct path result;
	va_list args;

	va_start(args, format);
	result = vpath(format, args);
	va_end(args);
	return path("%s%s", root ? root : "", result.s);
}

struct path beside_program(const char *relative)
{
	struct path self = { "" };

	if (readlink("/proc/self/exe", self.s, sizeof(self.s) - 1) < 0)
		return self;
	return path("%s/%s", dirname(self.s), relative);
}

bool exists(const char *file)
{
	struct stat status;

	/* access() would look with root's rights while files are read as sudo's caller. */
	return stat(file, &status) == 0;
}

int read_text(const char *file, char *text, size_t size)
{
	FILE *stream OWNED_FILE = fopen(file, "re");
	size_t length;
	int result;

	text[0] = '\0';
	if (!stream)
		return fail("cannot read %s: %m", file);
	length = fread(text, 1, size - 1, stream);
	result = ferror(stream) ? fail("cannot read %s: %m", file) : 0;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return result;
}

int read_u64(const char *file, uint64_t *value)
{
	char text[32];

	if (read_text(file, text, sizeof(text)))
		return -1;
	return parse_count(text, 0, UINT64_MAX, value) ? fail("%s holds no number", file) : 0;
}

int read_idset(const char *file, struct idset *set)
{
	struct idset_text text;

	*set = (struct idset){ 0 };
	if (read_text(file, text.s, sizeof(text.s)))
		return -1;
	return idset_parse(text.s, set) ? fail("%s: %s", file, last_error()) : 0;
}

int write_text(const char *file, const char *format, ...)
{
	char text[PATH_MAX];
	va_list args;
	int fd, result = 0;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	fd = open(file, O_WRONLY | O_TRUNC | O_CLOEXEC);
	if (fd < 0 || dprintf(fd, "%s\n", text) < 0)
		result = fail("cannot write '%s' to %s: %m", text, file);
	if (fd >= 0)
		close(fd);
	return result;
}

int make_folders(const char *folder, struct new_folders *made)
{
	struct path copy = path("%s", folder);
	const char *parent = dirname(copy.s);

	if (exists(folder))
		return 0;
	if (errno == ENOENT && strcmp(parent, folder) != 0 && make_folders(parent, made))
		return -1;
	if (mkdir(folder, 0700))
		return errno == EEXIST ? 0 : fail("cannot make %s: %m", folder);
	made->deepest = path("%s", folder);
	made->count++;
	return 0;
}

void remove_folders(const struct new_folders *made)
{
	struct path copy = made->deepest;
	char *folder = copy.s;

	for (int left = made->count; left && rmdir(folder) == 0; left--)
		folder = dirname(folder);
}

bool find_field(const char *text, const char *key, uint64_t *value)
{
	size_t length = strlen(key);

	for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
		const char *after = at + length;

		if ((at > text && !isspace((unsigned char)at[-1])) || !strspn(after, ": \t="))
			continue;
		after += strspn(after, ": \t=");
		if (isdigit((unsigned char)*after)) {
			*value = strtoull(after, NULL, 10);
			return true;
		}
	}
	return false;
}
