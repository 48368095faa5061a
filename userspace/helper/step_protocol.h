/* SPDX-License-Identifier: MIT */
/*
 * What the SPANK plugin needs to know of the command. It starts STEP_VERB with a socket as standard
 * input. Status 0 admits the step, and all that was printed is for the user. The step's job then
 * lasts until the plugin shuts the socket, and has ended when the other end is shut.
 */
#ifndef TIEREMU_HELPER_STEP_PROTOCOL_H
#define TIEREMU_HELPER_STEP_PROTOCOL_H

#define STEP_VERB "slurm-step"
/* The status of a task that was not admitted: that of a run that fails to start. */
#define STEP_REFUSED 125

#endif
