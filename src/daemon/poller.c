#include "daemon/poller.h"

#include "base/clock.h"
#include "base/number.h"

void poller_watch(struct poller *poller, int fd, short events)
{
	if (fd >= 0)
		vector_push(&poller->watched, ((struct pollfd){ fd, events }));
}

void poller_wake_at(struct poller *poller, int64_t deadline)
{
	poller->deadline = MIN(poller->deadline, deadline);
}

void poller_wait(struct poller *poller)
{
	poll(poller->watched.items, poller->watched.count, clock_poll_timeout(poller->deadline));
	poller->ready.count = 0;
	vector_each (watched, &poller->watched) {
		while (poller->ready.count <= (size_t)watched->fd)
			vector_push(&poller->ready, false);
		if (watched->revents)
			poller->ready.items[watched->fd] = true;
	}
	poller->watched.count = 0;
	poller->deadline = NEVER;
}

bool poller_is_ready(const struct poller *poller, int fd)
{
	return fd >= 0 && (size_t)fd < poller->ready.count && poller->ready.items[fd];
}

void poller_free(struct poller *poller)
{
	vector_free(&poller->watched);
	vector_free(&poller->ready);
}
