// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rmap/run/run.h"

/* It is in no folder, so nothing is left of it after a kill. */
static int make_token(struct path *file)
{
	int fd = memfd_create("rmap-token", MFD_CLOEXEC);

	if (fd < 0 || fchmod(fd, 0600) ||
	    dprintf(fd, "%016lx%016lx", random_word(), random_word()) < 0)
		return fail("cannot make a token: %m");
	*file = path("/proc/%d/fd/%d", getpid(), fd);
	return 0;
}

/* In a session of its own, so that Ctrl-C leaves the program its memory while it cleans up. */
__attribute__((noreturn)) static void become_server(const struct rmap_run *run, int output,
						    const char *token_file, pid_t parent)
{
	struct path program = beside_program("rmap-server");

	setsid();
	signal(SIGTERM, SIG_DFL);
	if (!prctl(PR_SET_PDEATHSIG, SIGTERM) && getppid() == parent) {
		dup2(output, STDOUT_FILENO);
		close_range(STDERR_FILENO + 1, ~0U, 0);
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		execl(program.s, program.s, "--listen", "127.0.0.1:0", "--size",
		      path("%luB", run->server_bytes).s, "--token-file", token_file, "--provider",
		      run->provider, NULL);
		warning("cannot run %s: %m", program.s);
	}
	_exit(1);
}

pid_t own_server_start(const struct rmap_run *run, struct wire_text *address,
		       struct path *token_file)
{
	pid_t parent = getpid(), server;
	FILE *said;
	int ends[2], found;

	if (make_token(token_file))
		return -1;
	server = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (server < 0)
		return fail("cannot start a server: %m");
	if (!server)
		become_server(run, ends[1], token_file->s, parent);
	close(ends[1]);
	said = fdopen(ends[0], "r");
	found = said ? fscanf(said, "listening on %255s", address->s) : 0;
	if (said)
		fclose(said);
	if (found == 1)
		return server;
	own_server_stop(server);
	return fail("the server did not start; mend what it says above, or try another --provider");
}

void own_server_stop(pid_t server)
{
	kill(server, SIGTERM);
	waitpid(server, NULL, 0);
}
