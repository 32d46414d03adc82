#include "sched/slots.h"

DEFINE_SCHEMA(usage, FIELD_UNKNOWN(usage, mem_mib), FIELD(usage, crowded),
              FIELD(usage, stray_gpu_ids), FIELD_LIST(usage, processes, process_id));

static const struct tenant *find_tenant(const struct board *board, const struct slot *slot,
                                        int64_t job)
{
	vector_each (tenant, &slot->tenants)
		if (tenant->party == board_us(board) && tenant->job == job)
			return tenant;
	return NULL;
}

static bool has_company(const struct slot *slot, const struct tenant *tenant)
{
	vector_each (other, &slot->tenants)
		if (other != tenant && !other->promised)
			return true;
	vector_each (intruder, &slot->intruders)
		if (!intruder->leaving)
			return true;
	return false;
}

/* With no figure for its processes, the pool is the job's if it can be nobody else's. */
static int64_t tenant_mib(const struct slot *slot, const struct tenant *tenant)
{
	if (tenant->seen_mib != UNKNOWN)
		return tenant->seen_mib;
	vector_each (other, &slot->tenants)
		if (other != tenant && other->seen_mib == UNKNOWN)
			return UNKNOWN;
	vector_each (intruder, &slot->intruders)
		if (intruder->mem_mib == UNKNOWN || !intruder->process)
			return UNKNOWN;
	return slot->pool_mib;
}

static void note_process(struct usage *usage, const struct gpu_process *process)
{
	vector_each (known, &usage->processes)
		if (known->pid == process->pid)
			return;
	vector_push(&usage->processes, process->lineage.items[0]);
}

void board_usage(const struct board *board, int64_t job, struct process_id supervisor,
                 struct usage *usage)
{
	usage_clear(usage);
	cleanup_vector struct process_ids roots = { 0 };
	vector_push(&roots, supervisor);
	vector_each (claim, &board->scene.own->claims)
		if (claim->job == job)
			vector_each (holder, &claim->holders)
				vector_push(&roots, *holder);

	vector_each (slot, &board->slots) {
		const struct tenant *tenant = find_tenant(board, slot, job);
		int64_t mem_mib = 0;
		bool computes = false;
		vector_each (process, &slot->gpu->processes)
			if (process_descent(process, &roots) != UNKNOWN) {
				note_process(usage, process);
				mem_mib += MAX(process->mem_mib, 0);
				computes |= !process->graphics;
			}
		if (tenant) {
			mem_mib = MAX(mem_mib, tenant_mib(slot, tenant));
			usage->crowded |= has_company(slot, tenant);
		} else if (computes) {
			vector_push(&usage->stray_gpu_ids, slot->gpu->index);
		}
		if (mem_mib > 0)
			usage->mem_mib = MAX(usage->mem_mib, mem_mib);
	}
}

struct slot_refs {
	VECTOR(const struct slot *);
};

static int compare_roomier_first(const void *left, const void *right)
{
	const struct slot *a = *(const struct slot *const *)left,
			  *b = *(const struct slot *const *)right;
	return a->free_mib != b->free_mib ? compare_numbers(b->free_mib, a->free_mib)
	                                  : compare_numbers(a->gpu->index, b->gpu->index);
}

static int distance_to_holder(const struct slot *slot, const struct gpu_process *process)
{
	int nearest = INT_MAX;
	vector_each (tenant, &slot->tenants)
		nearest = MIN(nearest, tenant_distance(tenant, process));
	return nearest;
}

void board_inherited(const struct board *board, const struct gpu_process *process,
                     struct grants *gpus)
{
	cleanup_vector struct slot_refs held = { 0 };
	int nearest = INT_MAX; /* One job may start another. */
	vector_each (slot, &board->slots)
		nearest = MIN(nearest, distance_to_holder(slot, process));
	vector_each (slot, &board->slots)
		if (nearest != INT_MAX && distance_to_holder(slot, process) == nearest)
			vector_push(&held, slot);
	vector_sort(&held, compare_roomier_first);
	vector_each (slot, &held)
		vector_push(gpus, slot_grant(*slot, UNKNOWN));
}
