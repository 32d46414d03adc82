#include "sched/cadence.h"

#include "base/clock.h"
#include "base/text.h"

/* Events come in clusters: a failure, those of its dependants, the end of their batch. */
#define GATHER SECONDS

/* A queue or batch that a script is still filling runs dry again and again. */
#define SETTLE (3 * SECONDS)

#define FIRST_GAP (30 * SECONDS)
#define LONGEST_GAP HOURS
#define GROWTH 4

/* DingTalk and WeCom take 20 messages a minute, and DingTalk then bars a robot for 10 minutes. */
#define BURST 10
#define SUSTAINED_GAP MINUTES

#define FIRST_RETRY (2 * SECONDS)
#define LONGEST_RETRY (15 * MINUTES)
#define MOST_TRIES 18 /* About three hours. */

#define MOST_STREAKS 256

static struct streak *streak_of(struct cadence *cadence, const struct event *event)
{
	uint64_t batch = hash_text(HASH_START, event->batch);
	vector_each (streak, &cadence->streaks)
		if (streak->kind == event->kind && streak->batch == batch)
			return streak;
	/* The new one is news, so whatever the oldest had to tell goes out with it. */
	if (cadence->streaks.count == MOST_STREAKS)
		vector_remove(&cadence->streaks, cadence->streaks.items);
	vector_push(&cadence->streaks, ((struct streak){ .kind = event->kind, .batch = batch }));
	return vector_last(&cadence->streaks);
}

/* What follows a held or ended batch comes of the user's next try, and is nearly news again. */
static void begin_anew(struct cadence *cadence, uint64_t batch)
{
	vector_each (streak, &cadence->streaks)
		if (streak->batch == batch)
			streak->gap = MIN(streak->gap, FIRST_GAP);
}

void cadence_hear(struct cadence *cadence, const struct event *event, int64_t now)
{
	struct streak *streak = streak_of(cadence, event);
	if (!streak->untold && now - streak->told_at >= LONGEST_GAP)
		streak->gap = 0;
	int64_t allowed_at = streak->gap ? streak->told_at + streak->gap : 0;
	if (event_is_of_batch(event) && allowed_at > now + GATHER)
		streak->untold_at = MIN(allowed_at, now + SETTLE);
	else if (!streak->untold)
		streak->untold_at = MAX(allowed_at, now + GATHER);
	streak->untold = true;
	cadence->heard_at = now;
}

int64_t cadence_due(const struct cadence *cadence, bool queue_is_dry)
{
	int64_t due = NEVER;
	vector_each (streak, &cadence->streaks)
		if (streak->untold)
			due = MIN(due, streak->untold_at);
	if (due == NEVER)
		return NEVER;
	if (queue_is_dry)
		due = MIN(due, cadence->heard_at + SETTLE);
	int64_t affordable_at = cadence->spent_until - (BURST - 1) * SUSTAINED_GAP;
	return MAX(due, MAX(affordable_at, cadence->retry_at));
}

void cadence_told(struct cadence *cadence, int64_t now)
{
	vector_each (streak, &cadence->streaks) {
		if (streak->untold) {
			streak->told_at = now;
			streak->gap = MIN(MAX(streak->gap * GROWTH, FIRST_GAP), LONGEST_GAP);
		}
	}
	vector_each (streak, &cadence->streaks) {
		if (streak->untold && event_is_of_batch(&(struct event){ .kind = streak->kind }))
			begin_anew(cadence, streak->batch);
		streak->untold = false;
	}
	cadence->spent_until = MAX(cadence->spent_until, now) + SUSTAINED_GAP;
	cadence_forgive(cadence);
}

bool cadence_failed(struct cadence *cadence, int64_t now)
{
	cadence->retry_at = now + MIN(FIRST_RETRY << 2 * cadence->failures, LONGEST_RETRY);
	return ++cadence->failures < MOST_TRIES;
}

void cadence_forgive(struct cadence *cadence)
{
	cadence->failures = 0;
	cadence->retry_at = 0;
}

void cadence_clear(struct cadence *cadence)
{
	vector_free(&cadence->streaks);
	*cadence = (struct cadence){ 0 };
}
