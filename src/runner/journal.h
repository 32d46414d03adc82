/*
 * journal.h: the file in which a supervisor tells how its attempt goes. It outlives the daemon
 * and upgrades, so its form must stay readable.
 */
#pragma once

#include "model/job.h"

struct journal {
	bool begun;                   /* If not, the job has certainly not been started. */
	struct process_ids processes; /* Its first, once there is one. */
	bool ended;                   /* All of its processes are gone. */
	struct result result;
};

DECLARE_RECORD(journal);

/* Replaces `journal`. A missing file has not begun; false only if there is no telling. */
bool journal_read(int64_t job, int attempt, struct journal *journal, struct error *err);

/* Removes all the attempt's files but its log, once its result is in the database. */
void journal_remove(int64_t job, int attempt);
