/*
 * roster.h: the jobs that can be scrolled through, and the cursor among them.
 *
 * It holds the running jobs, the head of the queue and the latest ended, and asks for more only as
 * the cursor nears them, so that its cost does not grow with the queue.
 */
#pragma once

#include "base/clock.h"
#include "tui/fetch.h"

struct roster {
	struct overview overview;
	char *problem; /* Why the overview could not be brought up to date, or NULL. */
	struct buffer filter;

	struct fetch *fetch; /* The one under way, or NULL. */
	int64_t asked_at;    /* On the boot clock. */
	bool has_answer;

	VECTOR(const struct job *) rows; /* Those that pass the filter. */
	int cursor;
	int64_t chosen; /* The job that the cursor stays with, once the user has moved it. */
	int waiting_depth, ended_depth;
};

struct roster roster_new(void);
void roster_free(struct roster *roster);

/* Asks the daemon. An answer that takes longer than `patience` is taken by a later call. */
void roster_refresh(struct roster *roster, int64_t patience);

/* For what a key has asked, as opposed to what the clock has. */
#define KEY_PATIENCE (3 * SECONDS)

/* Whether a routine refresh can be afforded yet. */
bool roster_is_due(const struct roster *roster);

/* Call after changing the filter. */
void roster_filter(struct roster *roster);

void roster_move(struct roster *roster, int rows);

/* The job under the cursor, or NULL. It holds until the roster next changes. */
const struct job *roster_job(const struct roster *roster);

/* How many jobs of the queue it has not fetched. */
int64_t roster_unfetched(const struct roster *roster);
