/* sweep.h: clearing up after loops that have been removed from the queue. */
#pragma once

#include "base/error.h"

/*
 * Removes their progress. A loop that was killed may also have left a snapshot, which is restored
 * if it is the good copy, and otherwise removed. What fails is tried again by the next call.
 */
bool loops_sweep(struct error *err);
