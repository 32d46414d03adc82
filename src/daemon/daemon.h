/* daemon.h: the one process that owns a queue. */
#pragma once

#include "base/error.h"

struct daemon;

/* Takes the queue and listens. NULL on failure; the code is EBUSY if another daemon has it. */
struct daemon *daemon_open(struct error *err);

/* Serves until it is told to stop, or, if it `may_retire`, has long had nothing to do. */
bool daemon_serve(struct daemon *daemon, bool may_retire, struct error *err);

/* Jobs go on running. */
void daemon_close(struct daemon *daemon);
