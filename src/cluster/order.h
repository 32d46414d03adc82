/* order.h: what the daemon and a cluster's agent tell each other, as lines of ipc/wire.h. */
#pragma once

#include "model/launch.h"
#include "model/settings.h"

#define TAG_ORDER "order"       /* To the agent: see this attempt through. */
#define TAG_CANCEL "cancel"     /* To the agent, with a ticket. */
#define TAG_FORGET "forget"     /* To the agent, with a ticket: its result is on disk. */
#define TAG_PROGRESS "progress" /* To the daemon. */

/* Names one attempt's stay at a cluster. */
struct ticket {
	int64_t job;
	char *name; /* The scheduler's name for it. See ticket_name(). */
};

DECLARE_RECORD(ticket);

/*
 * A name that every scheduler takes, that shows some of the job's own, and that differs with
 * `seed`, so that a submission whose answer was lost can be found by it.
 */
char *ticket_name(const struct spec *spec, uint64_t seed);

/* Safe to give to each new agent: what has been submitted is never submitted again. */
struct order {
	struct ticket ticket;
	struct launch launch;
	struct cluster_profile profile;
	char *cluster_id; /* If an earlier agent has told it. */
	bool stopping;
	char *refusal; /* Why it must not be submitted, if it has not been. */
};

DECLARE_RECORD(order);

struct progress {
	struct ticket ticket;
	char *cluster_id;
	int64_t started_at;   /* 0 while it waits. */
	char *detail;         /* Why it waits, or where it runs. */
	struct result result; /* ended_at is 0 until it has ended. */
};

DECLARE_RECORD(progress);
