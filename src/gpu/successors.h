/* successors.h: finds the next run of a script whose last run has left a GPU. */
#pragma once

#include "gpu/tenants.h"

/* All zero is an empty one. */
struct departures {
	VECTOR(struct departure);
};

/* Notes that a process has left the GPU of this index. */
void departures_add(struct departures *departures, int gpu, const struct tenant *tenant,
                    int64_t now);

/* Fills in each GPU's successors, and forgets the departures that can have no more. */
void departures_follow(struct departures *departures, struct reading *reading, int64_t now);
