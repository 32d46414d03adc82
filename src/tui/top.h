/* top.h: the live screen of the GPUs and the queue. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Work for the caller once a job has been cancelled. It prints nothing. */
typedef bool top_aftercare(struct error *err);

/* Takes over the terminal until the user quits. `interval` is the time between readings. */
bool top_run(int64_t interval, bool colour, top_aftercare *after_cancel, struct error *err);
