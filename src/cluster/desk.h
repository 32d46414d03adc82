/* desk.h: all the attempts that one agent has in hand, and its dealings with their scheduler. */
#pragma once

#include "cluster/order.h"

struct desk;

struct desk *desk_new(void);
void desk_free(struct desk *desk);

/* Takes the order over. Its profile's limits hold for the whole desk from now on. */
void desk_take(struct desk *desk, struct order *order);

void desk_cancel(struct desk *desk, const struct ticket *ticket);
void desk_forget(struct desk *desk, const struct ticket *ticket);

/*
 * Does what is due, but asks one thing of the scheduler at most, so that new orders are heard in
 * between. Blocks while the scheduler does. Returns when to call it again, on the boot clock.
 */
int64_t desk_work(struct desk *desk);

/* Adds a line for each attempt whose progress has changed. */
void desk_report(struct desk *desk, struct buffer *out);
