// SPDX-License-Identifier: MIT
/* The way from the command to the verbs that the Python package implements. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "cli/verbs.h"
#include "machine/process.h"

/*
 * The one that scripts/deps installs libraries for, whatever environment the user's program needs.
 */
#define SYSTEM_PYTHON "/usr/bin/python3"

/* -I keeps the working folder and the user's PYTHONPATH from shadowing the package. */
#define LAUNCHER                                                   \
	"import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); " \
	"runpy.run_module('tieremu', run_name='__main__')"

int exec_analysis(const char *verb, bool runs_program, int argc, char **argv)
{
	const char *python = getenv("TIEREMU_PYTHON") ?: SYSTEM_PYTHON;
	struct path package = beside_program("../lib/tieremu/python");
	const char *prefix[] = { python, "-I", "-c", (LAUNCHER), package.s, verb };
	char **words;

	if (drop_sudo(runs_program))
		return report_error(EXIT_FAILURE);
	words = calloc(ARRAY_SIZE(prefix) + argc, sizeof(*words));
	if (words) {
		memcpy(words, prefix, sizeof(prefix));
		memcpy(words + ARRAY_SIZE(prefix), argv + 1, (argc - 1) * sizeof(*words));
		execvp(words[0], words);
	}
	record_error(
		"'%s' needs %s, which did not start: %m; install python3, or name another in TIEREMU_PYTHON",
		verb, python);
	free(words);
	return report_error(EXIT_FAILURE);
}

/* For a verb that starts `tieremu run`: --program tells it where this one is. */
static int exec_with_runs(const char *verb, bool runs_program, int argc, char **argv)
{
	char *program = realpath("/proc/self/exe", NULL);
	char **words = calloc(argc + 2, sizeof(*words));
	int status;

	if (program && words) {
		words[1] = "--program";
		words[2] = program;
		memcpy(words + 3, argv + 1, (argc - 1) * sizeof(*words));
		status = exec_analysis(verb, runs_program, argc + 2, words);
	} else {
		record_error("cannot start '%s': %m", verb);
		status = report_error(EXIT_FAILURE);
	}
	free(words);
	free(program);
	return status;
}

int cmd_classify(int argc, char **argv)
{
	bool has_command = false;

	for (int i = 1; i < argc; i++)
		has_command |= strcmp(argv[i], "--") == 0;
	return exec_with_runs("classify", has_command, argc, argv);
}

int cmd_study(int argc, char **argv)
{
	return exec_with_runs("study", true, argc, argv);
}

int cmd_reader(int argc, char **argv)
{
	return exec_analysis(argv[0], false, argc, argv);
}

json_object *ask_analysis(const char *verb, char *word)
{
	json_object *answer;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) || (pid = fork()) < 0) {
		record_error("cannot start Python: %m");
		report_error(EXIT_FAILURE);
		return NULL;
	}
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		_exit(exec_analysis(verb, false, 2, (char *[]){ NULL, word, NULL }));
	}
	close(ends[1]);
	answer = json_object_from_fd(ends[0]);
	close(ends[0]);
	waitpid(pid, NULL, 0);
	return answer;
}
