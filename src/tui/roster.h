/*
 * roster.h: the jobs that can be scrolled through, and the cursor among them.
 *
 * It holds the running jobs, the head of the queue and the latest ended, and asks for more only as
 * the cursor nears them, so that its cost does not grow with the queue.
 */
#pragma once

#include "ipc/messages.h"

struct roster {
	struct overview overview;
	char *problem; /* Why the overview could not be brought up to date, or NULL. */
	struct buffer filter;

	VECTOR(const struct job *) rows; /* Those that pass the filter. */
	int cursor;
	int64_t chosen; /* The job that the cursor stays with, once the user has moved it. */
	int waiting_depth, ended_depth;
};

struct roster roster_new(void);
void roster_free(struct roster *roster);

/* Asks the daemon. */
void roster_refresh(struct roster *roster);

/* Call after changing the filter. */
void roster_filter(struct roster *roster);

void roster_move(struct roster *roster, int rows);

/* The job under the cursor, or NULL. It holds until the roster next changes. */
const struct job *roster_job(const struct roster *roster);

/* How many jobs of the queue it has not fetched. */
int64_t roster_unfetched(const struct roster *roster);
