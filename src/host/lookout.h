/* lookout.h: the GPUs and everyone's claims, with users named, for a command with no daemon. */
#pragma once

#include "model/machine.h"

struct lookout;

/* Goes by the user's settings as they are now, passing over bad lines. Starts nothing yet. */
struct lookout *lookout_new(void);

/* Accepts NULL. */
void lookout_free(struct lookout *lookout);

/* Replaces `machine`. After `patience`, its problem says that the driver has not answered. */
void lookout_look(struct lookout *lookout, int64_t patience, struct machine *machine);

/*
 * The same in steps, none of which waits for the driver: ask; poll the descriptor (which may be -1)
 * until the deadline; collect, which is true once it has replaced `machine`.
 */
void lookout_request(struct lookout *lookout);
int lookout_fd(const struct lookout *lookout);
int64_t lookout_deadline(const struct lookout *lookout);
bool lookout_collect(struct lookout *lookout, struct machine *machine);
