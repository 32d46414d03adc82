/* trace.h: what a history remembers, as a board reads it. Private to sched. */
#pragma once

#include "model/claim.h"
#include "sched/history.h"

/* A process that was on a GPU at the last reading. */
struct sighting {
	pid_t pid;     /* 0 for memory that no listed process explains. */
	bool from_job; /* A gslot job started it. */
	int64_t peak_mib;
	int64_t spurt_mib; /* What it has gained since it last held still. */
	int64_t grew_at;
};

struct sightings {
	VECTOR(struct sighting);
};

/* One GPU. Each time is 0 until it has happened. */
struct trace {
	char *uuid;
	struct sightings sightings;
	int64_t left_at;      /* When a process that gslot did not start last left. */
	int64_t baseline_mib; /* Unexplained memory that was there before today's claims. */

	size_t claim_count;
	struct process_ids holders;
	int64_t released_at; /* When a claim last ended. */

	/* The latest outcomes of this queue's jobs, all of one batch. */
	int64_t batch;
	int deaths; /* In a row. */
	int64_t first_death_at, last_death_at, lived_at;
	int64_t aside_until;
};

/* A GPU that nothing is known of has an empty trace, as have all in a NULL history. */
const struct trace *history_trace(const struct history *history, const char *uuid);

const struct sighting *trace_sighting(const struct trace *trace, pid_t pid);

/* When another queue is passed over, unless it takes the turn that waits for it; or NEVER. */
int64_t history_turn_ends(const struct history *history, const struct ledger *rival);
