/* job_log.h: the file that an attempt writes to. */
#pragma once

#include "model/launch.h"

/* Moves the log of the attempt before aside, and opens a new one for appending. -1 on failure. */
int job_log_open(const struct launch *launch, struct error *err);

/* For an attempt that is taken back with nothing written: undoes the move. */
void job_log_restore(const char *log, int attempt);

/* Adds a line of gslot's own. */
void job_log_note(int log, const char *text);
