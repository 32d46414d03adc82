/* loop_terminal.h: the client that is attached to a loop. The loop does not depend on it. */
#pragma once

#include "base/error.h"
#include "model/job.h"

/* Call before the loop is submitted, so that no Ctrl-C leaves it running unseen. */
void loop_terminal_catch_interrupt(void);
bool loop_terminal_was_interrupted(void);

/* Whether there is a terminal to ask a question on. */
bool loop_terminal_can_ask(void);

/*
 * Prints the loop's log until it has ended, turns Ctrl-C into a cancel, and puts its questions to
 * the user. `loop` needs only its id, and is kept up to date. EPIPE: nothing reads the output.
 */
bool loop_terminal_attach(struct job *loop, struct error *err);
