#include "model/event.h"

const char *const event_kind_words[] = { "started",    "succeeded",   "failed",
	                                 "cancelled",  "retrying",    "stray-gpu",
	                                 "batch-held", "batch-ended", NULL };

DEFINE_SCHEMA(event, FIELD(event, id), FIELD(event, at), FIELD_ENUM(event, kind, event_kind_words),
              FIELD(event, job), FIELD(event, parent), FIELD_ENUM(event, state, job_state_words),
              FIELD(event, attempt), FIELD(event, name), FIELD(event, batch),
              FIELD_ENUM(event, reason, reason_words), FIELD(event, detail), FIELD(event, gpu_ids),
              FIELD_STRUCT(event, counts, counts));
