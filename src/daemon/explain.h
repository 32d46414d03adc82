/* explain.h: telling why a job waits. That is worked out when someone asks, and never stored. */
#pragma once

#include "daemon/state.h"

/* Within a transaction: gives a queued job its reason and detail. */
void explain_job(struct daemon *daemon, const struct plan *plan, struct job *job);

/* Within a transaction: txn_load(), then explain_job() by the daemon's own plan. */
bool explain_load(struct daemon *daemon, int64_t id, struct job *job);

/* Within a transaction: replaces `batch`, and adds the estimate of its end. */
bool explain_batch(struct daemon *daemon, int64_t id, struct batch *batch);
