/*
 * ledger.h: how much each of a job's processes holds on each GPU.
 *
 * $GSLOT_CAP_MIB is the cap, and $GSLOT_CAP_COUNTERS a file that the job's processes share, empty
 * at first. Only one build of this library ever sees a given file. Callers take turns within a
 * process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In bytes; UINT64_MAX when none is set. */
uint64_t ledger_cap(void);

/* A GPU is any number, other than 0, on which all processes agree. */
bool ledger_charge(uint64_t gpu, uint64_t bytes);
void ledger_refund(uint64_t gpu, uint64_t bytes);

/* What the job may still allocate. */
uint64_t ledger_room(uint64_t gpu);

/* In the child of a fork: what was charged so far is the parent's. */
void ledger_disown(void);
