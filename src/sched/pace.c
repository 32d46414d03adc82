#include "sched/pace.h"

#include "base/clock.h"
#include "base/number.h"

#define QUICKEST (2 * SECONDS)
#define SLOWEST (10 * MINUTES)
#define FILES_A_SECOND 50

static int64_t doubled(const struct pace *pace, int64_t most)
{
	return MIN(MAX(2 * pace->delay, QUICKEST), most);
}

void pace_answered(struct pace *pace, int64_t poll, int64_t now)
{
	*pace = (struct pace){ .last = now, .delay = doubled(pace, poll) };
}

void pace_failed(struct pace *pace, int64_t poll, int64_t now)
{
	int64_t most = MAX(poll, MIN(20 * poll, SLOWEST));
	int64_t delay = MAX(2 * pace->delay, MIN(poll, QUICKEST));
	*pace = (struct pace){ .last = now, .delay = MIN(delay, most), .failing = true };
}

void pace_hurry(struct pace *pace, int64_t poll)
{
	if (!pace->failing)
		pace->delay = MIN(pace->delay, MIN(poll, QUICKEST));
}

int64_t pace_patience(const struct pace *pace, int64_t poll)
{
	/* With a full job table, sbatch itself keeps trying for two minutes. */
	return MIN(10 * SECONDS + 5 * MAX(poll, pace->delay), SLOWEST);
}

int64_t pace_of_files(size_t jobs, int64_t poll)
{
	return MIN(MAX((int64_t)jobs * SECONDS / FILES_A_SECOND, SECONDS / 2), poll);
}

int64_t pace_file_lag(int64_t poll)
{
	return MIN(9 * poll, 270 * SECONDS);
}
