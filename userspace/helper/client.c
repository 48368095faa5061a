// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/channel.h"
#include "helper/client.h"
#include "helper/server.h"
#include "machine/process.h"

static int fork_helper(struct helper *helper)
{
	pid_t caller = getpid(), pid;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail("cannot make a socket for the helper: %m");
	pid = fork();
	if (pid < 0)
		return fail("cannot start the helper: %m");
	if (!pid) {
		close(ends[0]);
		helper_serve(ends[1], caller, NULL);
		_exit(0);
	}
	close(ends[1]);
	helper->socket = ends[0];
	return 0;
}

/*
 * The helper detaches, and sudo ends at once: while it runs, it would read the terminal that the
 * program needs. It asks for a password on the terminal itself; all else it says goes in @log.
 */
static int call_sudo(const char *socket_name, int log)
{
	struct path self = { "" };
	const char *argv[] = { "sudo", "--", self.s, HELPER_VERB, socket_name, NULL };
	posix_spawn_file_actions_t actions;
	int error, status;
	pid_t pid;

	if (readlink("/proc/self/exe", self.s, sizeof(self.s) - 1) < 0)
		return fail("cannot find this program: %m; mount /proc");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		return fail(
			"a job needs root, and sudo does not start: %s; install it, or run this as root",
			strerror(error));
	waitpid(pid, &status, 0);
	return 0;
}

/* Anyone can connect to the socket, so only root is listened to. */
static int accept_root(int listener, int log)
{
	char said[512] = "", *last;
	struct ucred peer;
	int fd;

	while ((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		if (!channel_peer(fd, &peer) && peer.uid == 0)
			return fd;
		close(fd);
	}
	read_text(path("/proc/self/fd/%d", log).s, said, sizeof(said));
	last = strrchr(said, '\n');
	return fail("a job needs root, and sudo refused (%s); ask for sudo rights to tieremu%s",
		    last ? last + 1 : said,
		    getenv("SLURM_JOB_ID") ? ", or submit with --tier-local=max" : "");
}

static int sudo_helper(struct helper *helper)
{
	char name[32];
	int listener = channel_listen(name, sizeof(name)), log = memfd_create("sudo", MFD_CLOEXEC);

	helper->socket = listener < 0 || call_sudo(name, log) ? -1 : accept_root(listener, log);
	close(listener);
	close(log);
	return helper->socket < 0 ? -1 : 0;
}

int helper_start(struct helper *helper)
{
	if (geteuid())
		return sudo_helper(helper);
	return fork_helper(helper) ?: drop_sudo(true);
}

static int ask(const struct helper *helper, const void *message, size_t size, const int *fds,
	       struct reply *reply, int *fds_back)
{
	if (channel_send(helper->socket, message, size, fds) ||
	    channel_receive(helper->socket, reply, sizeof(*reply), fds_back))
		return fail("the helper has died; 'sudo tieremu down' clears what it left");
	return reply->error[0] ? fail("%s", reply->error) : 0;
}

static int keep_if(bool wanted, int fd)
{
	if (wanted)
		return fd;
	close(fd);
	return -1;
}

int helper_begin_job(const struct helper *helper, const struct job_request *request,
		     const int link_fds[2], struct job_files *files)
{
	int fds[CHANNEL_FDS] = { -1, -1 }, result;
	struct reply reply;

	result = ask(helper, request, sizeof(*request),
		     request->link == LINK_NONE ? NULL : link_fds, &reply, fds);
	files->heat_fd = keep_if(request->profiled, fds[0]);
	files->meter_fd = keep_if(!isnan(request->loi), fds[1]);
	return result;
}

int helper_release(const struct helper *helper)
{
	struct reply reply;

	return ask(helper, &(char){ WORD_RELEASE }, 1, NULL, &reply, NULL);
}

int helper_freeze(const struct helper *helper, bool frozen)
{
	struct reply reply;

	return ask(helper, &(char){ frozen ? WORD_FREEZE : WORD_THAW }, 1, NULL, &reply, NULL);
}

int helper_end_job(const struct helper *helper, struct job_outcome *outcome)
{
	struct reply reply = { 0 };
	int result;

	link_totals_missing(&reply.outcome.link, "the helper died");
	interference_missing(&reply.outcome.interference, "the helper died");
	result = ask(helper, &(char){ WORD_END }, 1, NULL, &reply, NULL);
	*outcome = reply.outcome;
	return result;
}
