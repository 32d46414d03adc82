/* Whose is each process on a GPU, and each MiB? */
#include "base/clock.h"
#include "sched/slots.h"

/* How long after a claim has ended its processes may still show in readings. */
#define LEAVING_TIME (1 * SECONDS)

/* An intruder is taken to need this fraction more than it has ever used. */
#define GROWTH_DIVISOR 10

int process_descent(const struct gpu_process *process, const struct process_ids *ancestors)
{
	for (size_t i = 0; i < process->lineage.count; i++)
		if (process_ids_contain(ancestors, process->lineage.items[i]))
			return (int)i;
	return UNKNOWN;
}

int tenant_distance(const struct tenant *tenant, const struct gpu_process *process)
{
	int descent = process_descent(process, &tenant->holders);
	if (descent == UNKNOWN)
		return INT_MAX;
	/* A `gslot run` may lead one job and supervise another, to which its children belong. */
	bool supervises = proc_same(process->lineage.items[descent], tenant->holders.items[0]);
	return 2 * descent + !supervises;
}

/* The nearest, since one job may start another. */
static struct tenant *find_owner(const struct slot *slot, const struct gpu_process *process)
{
	struct tenant *owner = NULL;
	int nearest = INT_MAX;
	vector_each (tenant, &slot->tenants) {
		int distance = tenant_distance(tenant, process);
		if (distance < nearest) {
			owner = tenant;
			nearest = distance;
		}
	}
	return owner;
}

static bool has_owner_anywhere(const struct board *board, const struct gpu_process *process)
{
	vector_each (slot, &board->slots)
		if (find_owner(slot, process))
			return true;
	return false;
}

static bool is_anonymous(const struct gpu_process *process)
{
	return !process || process->lineage.count == 0;
}

static bool has_claim_ended(const struct slot *slot)
{
	vector_each (holder, &slot->trace->holders) {
		bool remains = false;
		vector_each (tenant, &slot->tenants)
			remains |= process_ids_contain(&tenant->holders, *holder);
		if (!remains)
			return true;
	}
	return slot->tenants.count < slot->trace->claim_count;
}

static bool was_a_tenants(const struct slot *slot, const struct gpu_process *process,
                          const struct sighting *sighting)
{
	if (sighting)
		return sighting->from_job;
	if (is_anonymous(process))
		return slot->trace->claim_count > 0;
	return process_descent(process, &slot->trace->holders) != UNKNOWN;
}

static int64_t expected_growth(int64_t mem_mib, const struct sighting *sighting)
{
	int64_t peak = MAX(mem_mib, sighting ? sighting->peak_mib : 0);
	return peak - mem_mib + MAX(peak / GROWTH_DIVISOR, sighting ? sighting->spurt_mib : 0);
}

static void add_intruder(const struct board *board, struct slot *slot,
                         const struct gpu_process *process, int64_t mem_mib)
{
	const struct sighting *sighting = trace_sighting(slot->trace, process ? process->pid : 0);
	bool stray = process && has_owner_anywhere(board, process);
	bool former = !stray && was_a_tenants(slot, process, sighting);
	int64_t released_at = slot->claim_ended ? board->scene.now : slot->trace->released_at;
	*vector_add(&slot->intruders) = (struct intruder){
		.process = process,
		.mem_mib = mem_mib,
		.from_job = stray || former,
		.leaving = former && board->scene.now < released_at + LEAVING_TIME,
	};
	if (mem_mib != UNKNOWN)
		slot->headroom_mib += expected_growth(mem_mib, sighting);
}

/* In a container, pids match nothing. Such a process is the claimants', unless it came first. */
static bool passes_for_a_tenants(const struct slot *slot, const struct gpu_process *process)
{
	const struct sighting *sighting = trace_sighting(slot->trace, process->pid);
	return is_anonymous(process) && slot->tenants.count > 0 &&
	       (!sighting || sighting->from_job);
}

static void count_process(const struct board *board, struct slot *slot,
                          const struct gpu_process *process)
{
	struct tenant *owner = find_owner(slot, process);
	bool sized = process->mem_mib != UNKNOWN;
	if (owner) {
		vector_push(&owner->pids, process->pid);
		if (sized)
			owner->seen_mib = MAX(owner->seen_mib, 0) + process->mem_mib;
	} else if (process->graphics) {
		return;
	} else if (passes_for_a_tenants(slot, process)) {
		slot->pool_mib += sized ? process->mem_mib : 0;
		if (slot->tenants.count == 1)
			vector_push(&slot->tenants.items[0].pids, process->pid);
	} else if (!sized || process->mem_mib >= board->scene.settings->ignore_below_mib) {
		add_intruder(board, slot, process, process->mem_mib);
	}
}

/* Where one of a queue's jobs can be measured, another that shows nothing has nothing yet. */
static void count_late_starters(struct slot *slot)
{
	vector_each (measured, &slot->tenants) {
		if (measured->seen_mib <= 0)
			continue;
		vector_each (tenant, &slot->tenants)
			if (tenant->party == measured->party && tenant->pids.count == 0)
				tenant->seen_mib = 0;
	}
}

static void count_memory(const struct board *board, struct slot *slot)
{
	const struct gpu_reading *gpu = slot->gpu;
	int64_t listed = gpu_listed_mib(gpu);
	/* The driver gives the two at different instants, so believe the worse. */
	slot->free_mib = MAX(MIN(gpu->free_mib, gpu->usable_mib - listed), 0);
	slot->unexplained_mib = MAX(gpu->used_mib - listed, 0);

	int64_t foreign = slot->unexplained_mib;
	if (slot->tenants.count > 0)
		foreign = MIN(foreign, slot->trace->baseline_mib);
	slot->pool_mib += slot->unexplained_mib - foreign;
	if (foreign > board->scene.settings->idle_mem_mib)
		add_intruder(board, slot, NULL, foreign);
}

static void find_rest(const struct board *board, struct slot *slot)
{
	const struct settings *settings = board->scene.settings;
	int64_t left_at = slot->trace->left_at;
	if (!left_at)
		return;
	slot->rests_until = left_at + settings->settle;
	vector_each (successor, &slot->gpu->successors)
		if (board->scene.now < left_at + settings->courtesy &&
		    !has_owner_anywhere(board, successor)) {
			slot->successor = successor;
			slot->rests_until = MAX(slot->rests_until, left_at + settings->courtesy);
			return;
		}
}

void slot_take_census(const struct board *board, struct slot *slot)
{
	slot->claim_ended = has_claim_ended(slot);
	vector_each (process, &slot->gpu->processes)
		count_process(board, slot, process);
	count_late_starters(slot);
	count_memory(board, slot);
	find_rest(board, slot);
}
