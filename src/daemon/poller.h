/* poller.h: what the daemon's loop sleeps on. Each turn asks anew. All zero is an empty one. */
#pragma once

#include "base/vector.h"

#include <poll.h>

struct poller {
	VECTOR(struct pollfd) watched;
	VECTOR(bool) ready; /* By descriptor. */
	int64_t deadline;
};

/* A negative descriptor is never ready. */
void poller_watch(struct poller *poller, int fd, short events);

/* On the boot clock. */
void poller_wake_at(struct poller *poller, int64_t deadline);

/* Sleeps until one of those comes about, and forgets them. */
void poller_wait(struct poller *poller);

/* Whether it woke us. It may have been closed and opened again since, so never block on it. */
bool poller_is_ready(const struct poller *poller, int fd);

void poller_free(struct poller *poller);
