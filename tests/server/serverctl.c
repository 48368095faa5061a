// SPDX-License-Identifier: MIT
/* Starts and changes the simulated server from inside its guest, and reads its true counts. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/units.h"
#include "window.h"

#define USAGE                                                                                                         \
	"usage: serverctl start                            models the server from now on, and prints its L3's size\n" \
	"       serverctl set [near=TIME] [far=TIME] [link=RATE]   what is left out goes back to its default\n"       \
	"       serverctl count FILE CMD...                writes the true counts of CMD's time to FILE"

/* A Skylake's 90 and 140 ns, and a link that one stream nearly fills. */
static const struct settings defaults = { 4500, 7000, 150000000 };

static volatile struct window *map_window(void)
{
	struct path alias = path("pci:v%08Xd%08X", WINDOW_VENDOR, WINDOW_DEVICE);
	void *window = MAP_FAILED;
	glob_t devices = { 0 };
	char text[128];

	glob("/sys/bus/pci/devices/*", 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc && window == MAP_FAILED; i++) {
		const char *device = devices.gl_pathv[i];

		if (!read_text(path("%s/modalias", device).s, text, sizeof(text)) &&
		    strstr(text, alias.s))
			window = mmap(NULL, sizeof(struct window), PROT_READ | PROT_WRITE,
				      MAP_SHARED,
				      open(path("%s/resource%d", device, WINDOW_BAR).s,
					   O_RDWR | O_CLOEXEC),
				      0);
	}
	globfree(&devices);
	if (window == MAP_FAILED)
		errx(1,
		     "there is no simulated server here; run this as root in 'scripts/vm --server'");
	return window;
}

static int start(volatile struct window *window)
{
	uint64_t deadline = now_ns() + 60 * NS_PER_S;

	window->settings = defaults;
	window->wanted = 1;
	while (!window->running) {
		if (now_ns() > deadline)
			errx(1, "the plugin does not answer; see QEMU's messages above");
		usleep(1000);
	}
	printf("%dK %dK\n", L2_BYTES >> 10, L3_BYTES >> 10);
	return 0;
}

static int set(volatile struct window *window, char **words)
{
	uint64_t near = defaults.near_ns, far = defaults.far_ns, link = defaults.link_bytes_per_s;

	for (; *words; words++) {
		char *value = *words, *key = strsep(&value, "=");
		uint64_t *time = !strcmp(key, "near") ? &near : !strcmp(key, "far") ? &far : NULL;

		if (!value || (!time && strcmp(key, "link") != 0))
			errx(2, "'%s' is no setting; give near=TIME, far=TIME or link=RATE", key);
		if (time ? parse_time(value, time) : parse_rate(value, &link))
			errx(2, "%s: %s", key, last_error());
	}
	/* The kernel's own accesses wait too, and it has to keep up with its timers. */
	if (near > 100 * NS_PER_US || far > 100 * NS_PER_US || link < 1000000)
		errx(2, "the guest would stand still; give at most 100us, and at least 1MB/s");
	window->settings = (struct settings){ near, far, link };
	return 0;
}

static json_object *describe(const struct window *before, const struct window *after)
{
#define SIGNAL_NAME(name) #name,
	static const char *const signals[] = { SIGNALS(SIGNAL_NAME) };
	json_object *result = json_object_new_object();

	for (int mode = 0; mode < NR_MODES; mode++) {
		json_object *counts =
			json_put_object(result, mode == MODE_USER ? "user" : "kernel");

		for (int signal = 0; signal < NR_SIGNALS; signal++) {
			uint64_t sum = 0;

			for (int core = 0; core < CORES; core++)
				sum += after->cores[core].of[mode][signal] -
				       before->cores[core].of[mode][signal];
			json_put_u64(counts, signals[signal], sum);
		}
	}
	for (int socket = 0; socket < SOCKETS; socket++)
		json_put_u64(result, socket ? "link_out_bytes" : "link_in_bytes",
			     LINE_BYTES * (lines_towards(after->cores, socket) -
					   lines_towards(before->cores, socket)));
	return result;
}

static int count(volatile struct window *window, const char *file, char **command)
{
	struct window before = *window, after;
	uint64_t began = now_ns();
	json_object *result;
	pid_t child = fork();
	int status;

	if (!child) {
		execvp(command[0], command);
		err(127, "cannot run %s", command[0]);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "cannot run %s", command[0]);
	after = *window;
	result = describe(&before, &after);
	json_put_double(result, "wall_s", (now_ns() - began) / 1e9);
	if (json_object_to_file(file, result))
		err(1, "cannot write %s", file);
	json_object_put(result);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "start"))
		return start(map_window());
	if (argc >= 2 && !strcmp(argv[1], "set"))
		return set(map_window(), argv + 2);
	if (argc >= 4 && !strcmp(argv[1], "count"))
		return count(map_window(), argv[2], argv + 3);
	fputs(USAGE "\n", stderr);
	return 2;
}
