/* footing.h: what the daemon stands on: its process, lock, database, settings and signals. */
#pragma once

#include "daemon/state.h"

bool footing_open(struct daemon *daemon, struct error *err);
void footing_step(struct daemon *daemon);
void footing_watch(struct daemon *daemon);
void footing_close(struct daemon *daemon);

/* Reads the settings, whether or not their file seems to have changed. */
void footing_load_settings(struct daemon *daemon);

/* Where a job's log goes unless the user names one. */
char *footing_log_path(const struct daemon *daemon, int64_t job);
