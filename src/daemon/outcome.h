/* outcome.h: recording that an attempt has begun or ended, wherever it runs. */
#pragma once

#include "daemon/state.h"

/* Within a transaction: gives the job a new job->last. The caller fills in the rest, and saves. */
void outcome_open_attempt(struct daemon *daemon, struct job *job);

/* Within a transaction: saves the job as running, with its event. */
void outcome_save_running(struct daemon *daemon, struct job *job);

/* A transaction of its own: ends the job, or queues it again, with all that follows. */
bool outcome_record(struct daemon *daemon, const struct job *job, const struct result *result,
                    struct error *err);

/* A transaction of its own: takes back an attempt that certainly ran nothing. */
bool outcome_undo(struct daemon *daemon, const struct job *job, struct error *err);

/* Within a transaction: cancels a job that has no attempt under way. */
void outcome_cancel_waiting(struct daemon *daemon, struct job *job, const char *detail);

/* Within a transaction: replaces `launch` with what the job's latest attempt is to run. */
bool outcome_describe_launch(struct daemon *daemon, const struct job *job, struct launch *launch);
