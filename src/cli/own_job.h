/* own_job.h: the one job that `run` or `loop` submits, and then stays with. */
#pragma once

#include "ipc/messages.h"

/* Queues it, and tells the user `notes` and those of the daemon. */
bool own_job_submit(struct submission *submission, struct spec *spec, const struct strings *notes,
                    int64_t *id, struct error *err);
