/* feasible.h: what a machine could ever give, however long a job waited. */
#pragma once

#include "model/reading.h"
#include "model/request.h"
#include "model/settings.h"

/* Refuses a request that can never be met. With a broken driver nothing is known, so all pass. */
bool request_is_feasible(const struct request *request, const struct reading *inventory,
                         const struct settings *settings, struct error *err);

/* The greatest least_usable_mib with which the request could still be met, or UNKNOWN. */
int64_t request_largest_gpu(const struct request *request, const struct reading *inventory,
                            const struct settings *settings);
