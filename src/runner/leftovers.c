#include "runner/leftovers.h"

#include "base/clock.h"
#include "base/text.h"
#include "gpu/sampler.h"

#define DRIVER_PATIENCE (5 * SECONDS)

/* A server that only waits still wakes now and then. */
#define IDLE_CPU_PERCENT 1

int64_t leftovers_interval(const struct launch *launch)
{
	return MIN(MAX(launch->linger / 4, 20), 5 * SECONDS);
}

void leftovers_reset(struct leftovers *leftovers, const struct tree *tree)
{
	*leftovers = (struct leftovers){ clock_boot(), tree_cpu_time(tree) };
}

static bool is_granted(const struct gpu_reading *gpu, const struct grants *grants)
{
	vector_each (grant, grants)
		if (gpu->uuid ? text_equal(gpu->uuid, grant->uuid) : gpu->index == grant->index)
			return true;
	return false;
}

/* In a container the driver's pids match nothing, so any on the job's own GPU may be the job's. */
static bool may_use(const struct gpu_reading *gpu, const struct tree *tree, bool granted)
{
	vector_each (process, &gpu->processes) {
		if (process->uid == UNKNOWN ? granted && !process->graphics
		                            : tree_holds(tree, proc_identify(process->pid)))
			return true;
	}
	return granted && gpu->fault;
}

/* Unknown is not idle. */
static bool may_use_a_gpu(const struct tree *tree, const struct grants *grants)
{
	LOCAL(reading, reading);
	struct sampler *sampler = sampler_new();
	sampler_read(sampler, DRIVER_PATIENCE, &reading);
	sampler_free(sampler);
	vector_each (gpu, &reading.gpus)
		if (may_use(gpu, tree, is_granted(gpu, grants)))
			return true;
	return reading.driver == DRIVER_BROKEN && grants->count > 0;
}

bool leftovers_are_idle(struct leftovers *leftovers, const struct tree *tree,
                        const struct launch *launch)
{
	/* The sum falls when a process ends, which is a sign of life too. */
	int64_t used = llabs(tree_cpu_time(tree) - leftovers->cpu_time);
	if (used <= launch->linger / 100 * IDLE_CPU_PERCENT) {
		if (clock_boot() - leftovers->idle_since < launch->linger)
			return false;
		if (!may_use_a_gpu(tree, &launch->gpus))
			return true;
	}
	leftovers_reset(leftovers, tree);
	return false;
}
