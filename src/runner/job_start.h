/* job_start.h: starting a job's first process. */
#pragma once

#include "model/launch.h"

/*
 * Starts it in a session of its own, writing to `log`; or with SPAWN_INHERIT, in this process's
 * terminal and group. Returns its pid, or -1. This process is left with the job's PATH.
 */
pid_t job_start(const struct launch *launch, int log, struct error *err);

/* The program for shell text, which must run even if its PATH has no bash. */
const char *job_shell(const char *search_path);
