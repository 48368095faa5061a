// SPDX-License-Identifier: MIT
#include "machine/rights.h"

#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "machine/process.h"

/* It runs any other. */
#define ANY_PROGRAM "/usr/bin/env"

/* Not from PATH, which may be the caller's. */
static const char *find_sudo(void)
{
	static const char *const places[] = { "/usr/bin/sudo", "/bin/sudo", "/usr/local/bin/sudo" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (exists(places[i]))
			return places[i];
	return NULL;
}

/* @word may be NULL. Nothing is run, and no password is asked for. Any failure means no. */
static bool sudo_allows(const char *program, const char *word)
{
	const struct passwd *user = getpwuid(sudo_caller());
	const char *argv[] = { find_sudo(), "-n",    "-l", "-U", user ? user->pw_name : NULL,
			       "--",	    program, word, NULL };
	posix_spawn_file_actions_t actions;
	int error, status = -1;
	pid_t pid;

	if (!argv[0] || !user)
		return false;
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	error = posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	return !error && waitpid(pid, &status, 0) == pid && status == 0;
}

bool caller_is_admin(void)
{
	static int answer = -1;

	if (answer < 0)
		answer = !sudo_caller() || sudo_allows(ANY_PROGRAM, NULL);
	return answer;
}

int need_admin(const char *what)
{
	if (!caller_is_admin())
		return fail(
			"%s takes all of root's rights, and sudo gives you only some; ask your admin",
			what);
	return 0;
}

int need_node_wide(const char *what)
{
	struct path self = { "" };

	if (!sudo_caller())
		return 0;
	if (readlink("/proc/self/exe", self.s, sizeof(self.s) - 1) > 0 &&
	    sudo_allows(self.s, NODE_WIDE_WORD))
		return 0;
	return fail(
		"%s affects the whole node, which your admin has not allowed you; leave it out, or ask for sudo rights to '%s " NODE_WIDE_WORD
		"'",
		what, self.s);
}

bool process_is_of(pid_t pid, uid_t user)
{
	char text[4096], *ids;
	uid_t real, effective, saved;

	/* The process's name has its line breaks escaped. */
	return !read_text(path("/proc/%d/status", pid).s, text, sizeof(text)) &&
	       (ids = strstr(text, "\nUid:")) &&
	       sscanf(ids, " Uid: %u %u %u", &real, &effective, &saved) == 3 && real == user &&
	       effective == user && saved == user;
}

static int refuse_unless_admin(const char *what)
{
	return caller_is_admin() ? 0 : fail("%s is not yours; ask its owner, or your admin", what);
}

int need_owner(uid_t owner, const char *what)
{
	return owner == sudo_caller() ? 0 : refuse_unless_admin(what);
}

int need_own_process(pid_t pid)
{
	return process_is_of(pid, sudo_caller()) ? 0
						 : refuse_unless_admin(path("process %d", pid).s);
}
