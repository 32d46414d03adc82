/* observe.h: taking readings when they are needed, and noting what they show of running jobs. */
#pragma once

#include "daemon/state.h"

/* How long anyone waits for a reading before going on without. */
#define READING_PATIENCE 2000

bool observe_open(struct daemon *daemon, struct error *err);
void observe_step(struct daemon *daemon);
void observe_watch(struct daemon *daemon);
void observe_close(struct daemon *daemon);

/* Asks for a reading that begins after now, and gives a ticket for it. */
int64_t observe_ask(struct daemon *daemon, bool for_display);
bool observe_has(const struct daemon *daemon, int64_t ticket);
