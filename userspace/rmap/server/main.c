// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "base/units.h"
#include "rmap/server/clients.h"
#include "rmap/wire/fabric.h"

#define SIZE_MAX_BYTES (1024 * TIB)

static int flag_place(const struct flag *flag, const char *text)
{
	return place_parse(text, flag->target);
}

/* In a child. Workers are forked, and must not inherit what libfabric opens as it is loaded. */
static bool provider_starts(const char *provider, int listener)
{
	struct place place = place_of_socket(listener, false);
	struct fabric fabric;
	int status;
	pid_t pid = fork();

	if (!pid) {
		/* Each worker uses the address that its client came to. */
		bool is_any = place.host[0] == '0' || (place.host[1] == ':' && !place.host[2]);

		status = fabric_open(&fabric, provider, is_any ? NULL : place.host);
		fabric_close(&fabric);
		_exit(status ? report_error(EXIT_FAILURE) : EXIT_SUCCESS);
	}
	return pid < 0 || (waitpid(pid, &status, 0) == pid && !status);
}

static void doubt(const char *token_file, uint64_t size)
{
	uint64_t memory = sysconf(_SC_PHYS_PAGES) * PAGE_BYTES;
	struct stat status;

	if (!stat(token_file, &status) && status.st_mode & S_IROTH)
		warning("all users can read %s, and so the shared regions; chmod 600 it",
			token_file);
	if (size > memory)
		warning("this machine has %s, so clients that fill %s will end the server",
			size_text(memory).s, size_text(size).s);
}

static void raise_file_limit(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int serve(struct service *service, struct place place, uint64_t size, const char *token_file)
{
	int listener, signals = clients_catch_signals();

	signal(SIGXFSZ, SIG_IGN);
	raise_file_limit();
	if (token_read(token_file, &service->token) || store_open(&service->store, size))
		return report_error(EXIT_FAILURE);
	listener = net_listen(&place);
	if (listener < 0)
		return give_up(EXIT_FAILURE, "cannot listen on %s: %s; choose another --listen",
			       place_text(&place).s, last_error());
	if (!provider_starts(service->provider, listener))
		return EXIT_FAILURE;
	doubt(token_file, size);
	place = place_of_socket(listener, false);
	printf("listening on %s with %s over %s\n", place_text(&place).s, size_text(size).s,
	       service->provider);
	fflush(stdout);
	clients_serve(service, listener, signals);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct service service = { .provider = "tcp" };
	struct place place = { "127.0.0.1", "7471" };
	const char *token_file = NULL;
	uint64_t size = 0;
	const struct flag flags[] = {
		FLAG("listen", "HOST:PORT", flag_place, &place,
		     "where clients connect; port 0 takes a free one (default 127.0.0.1:7471)"),
		FLAG("size", "SIZE", flag_size, &size, "the memory to offer"),
		FLAG("token-file", "FILE", flag_text, &token_file,
		     "holds the secret that a client must have"),
		FLAG("provider", "NAME", flag_text, &service.provider,
		     "libfabric's provider: tcp (default), shm, verbs, cxi and so on"),
		{ 0 },
	};
	const struct usage usage = {
		"rmap-server", "--size SIZE --token-file FILE [FLAGS]",
		"Lends this machine's memory to programs that use librmap or rmap-run. It needs no root.",
		flags, 0
	};

	if (parse_flags(&usage, argc, argv) < 0)
		return report_error(EXIT_USAGE);
	if (!token_file || size < PAGE_BYTES || size > SIZE_MAX_BYTES)
		return give_up(EXIT_USAGE,
			       "give a --size from 4K to 1024T, and a --token-file; see --help");
	return serve(&service, place, size, token_file);
}
