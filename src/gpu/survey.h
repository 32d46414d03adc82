/*
 * survey.h: takes readings inside the sampler's process, in bounded time.
 *
 * The driver and each GPU have a thread of their own. One that does not answer is reported as hung
 * and is not asked again until it has, so a hang costs one thread and delays one reading.
 */
#pragma once

#include "base/clock.h"
#include "gpu/backend.h"

/* The longest that a reading waits for a driver that is known to be slow. */
#define SURVEY_LONGEST_WAIT (20 * SECONDS)

enum survey_outlook {
	SURVEY_QUIET,
	SURVEY_WATCHING, /* Ending now would forget who is on the GPUs, or who has just left. */
	SURVEY_STUCK,    /* A call hangs. */
	SURVEY_OVERDUE,  /* It has hung for so long that a new process should try afresh. */
	SURVEY_SPENT,    /* The driver is broken. Only a new process can load a mended library. */
	SURVEY_VOID,     /* The GPUs have changed, so that not even this reading holds. */
};

/* It lasts as long as the process. */
struct survey *survey_new(const struct backend *backend);

/* Fills a new reading. */
enum survey_outlook survey_take(struct survey *survey, bool for_display, struct reading *reading);
