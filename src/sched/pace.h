/*
 * pace.h: how often a cluster's scheduler, which everyone there shares, may be asked for something.
 * `poll` is the profile's, and times are on the boot clock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is one that is due at once. */
struct pace {
	int64_t last;
	int64_t delay;
	bool failing;
};

static inline int64_t pace_due(const struct pace *pace)
{
	return pace->last + pace->delay;
}

/* The delay doubles with each answer, from 2 s up to `poll`. */
void pace_answered(struct pace *pace, int64_t poll, int64_t now);

/* With each failure it doubles past `poll`, up to 20 times that or 10 minutes. */
void pace_failed(struct pace *pace, int64_t poll, int64_t now);

/* Starts again from 2 s, because there is news to be had; but not while the scheduler fails. */
void pace_hurry(struct pace *pace, int64_t poll);

/* How long to let a command run. It grows with the delay, so that a slow scheduler gets through. */
int64_t pace_patience(const struct pace *pace, int64_t poll);

/* Between looks at this many jobs' status files, to spare the shared file system. */
int64_t pace_of_files(size_t jobs, int64_t poll);

/* How long a status file may lag behind the scheduler's forgetting its job. */
int64_t pace_file_lag(int64_t poll);
