/* courier.h: a process that delivers one notification, so that the daemon never waits for one. */
#pragma once

#include "notify/deliver.h"
#include "sched/digest.h"

#define COURIER_COMMAND "_notify"

/* What a courier reads on its stdin. */
struct errand {
	struct route route;
	struct digest digest;
};

DECLARE_RECORD(errand);

/* Returns a descriptor that becomes readable when the courier is done, or -1. */
int courier_start(const struct errand *errand, struct error *err);

/* False while the courier is at work. Otherwise sets *delivered, and fills err if it was not. */
bool courier_is_done(int link, bool *delivered, struct error *err);

/* The courier's own side. `err` is NULL once the notification has been delivered. */
bool courier_take_errand(struct errand *errand, struct error *err);
void courier_report(const struct error *err);
