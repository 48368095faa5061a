/* SPDX-License-Identifier: MIT */
/* Each verb takes its own name as argv[0] and returns the exit status. */
#ifndef TIEREMU_VERBS_H
#define TIEREMU_VERBS_H

#include <stdbool.h>
#include <json-c/json.h>

int cmd_attach(int argc, char **argv);
int cmd_classify(int argc, char **argv);
int cmd_detach(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_down(int argc, char **argv);
int cmd_fam(int argc, char **argv);
int cmd_link(int argc, char **argv);
int cmd_link_record(int argc, char **argv);
int cmd_link_set(int argc, char **argv);
int cmd_measure(int argc, char **argv);
int cmd_predict(int argc, char **argv);
int cmd_profile(int argc, char **argv);
/* Any verb of the Python package that only reads files. */
int cmd_reader(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_selftest(int argc, char **argv);
int cmd_set(int argc, char **argv);
int cmd_slurm_step(int argc, char **argv);
int cmd_status(int argc, char **argv);
int cmd_study(int argc, char **argv);
int cmd_up(int argc, char **argv);
int cmd_waste(int argc, char **argv);

/* Hands `tieremu @verb argv[1]...` to the Python package. Returns only on failure. */
int exec_analysis(const char *verb, bool runs_program, int argc, char **argv);
/* What `tieremu @verb @word` prints there; or NULL, after it has said why. */
json_object *ask_analysis(const char *verb, char *word);

#endif
