/* Of the GPUs that a request may have, which does it get? */
#include "sched/feasible.h"
#include "sched/slots.h"

#define UNKNOWN_LOAD 101

/* Lower keys go first. */
struct candidate {
	const struct slot *slot;
	int64_t keys[6];
};

struct candidates {
	VECTOR(struct candidate);
};

static bool is_spare(const struct board *board, const struct slot *slot)
{
	return slot_is_ours_alone(board, slot) && slot->tenants.count == 0 && !slot->successor &&
	       slot->closure == CLOSED_NOT;
}

struct allowance board_allowance(const struct board *board)
{
	const struct settings *settings = board->scene.settings;
	struct allowance left = {
		.gpus = settings->max_gpus == UNKNOWN ? INT32_MAX : settings->max_gpus,
		.idle_gpus = settings->leave_free > 0 ? -settings->leave_free : INT32_MAX,
	};
	vector_each (slot, &board->slots) {
		left.gpus -= slot_is_held(board, slot) || slot->closure == CLOSED_RESERVED;
		left.idle_gpus += is_spare(board, slot);
	}
	return left;
}

int ask_count(const struct ask *ask, enum obstacle obstacle)
{
	int count = 0;
	vector_each (slot, &ask->board->slots)
		count += ask_obstacle(ask, slot) == obstacle;
	return count;
}

int ask_gpu_count(const struct ask *ask)
{
	if (ask->request->gpu_count != GPUS_ALL)
		return ask->request->gpu_count;
	const struct board *board = ask->board;
	int64_t count = (int64_t)board->slots.count - ask_count(ask, OBSTACLE_UNSUITED) -
	                ask_count(ask, OBSTACLE_UNAVAILABLE);
	if (ask_is_ours(ask)) {
		const struct settings *settings = board->scene.settings;
		int64_t working = 0;
		vector_each (slot, &board->slots)
			working += !slot->fault;
		count = MIN(count, working - settings->leave_free);
		if (settings->max_gpus != UNKNOWN)
			count = MIN(count, settings->max_gpus);
	}
	return (int)MAX(count, 1);
}

/* As the request lists them, else as the settings do, else by index. */
static struct candidate rank_as_listed(const struct ask *ask, const struct slot *slot)
{
	int64_t named = gpu_rank(&ask->request->gpu_ids, slot->gpu);
	const struct strings *allowed = &ask->board->scene.settings->gpu_ids;
	int64_t set = ask_is_ours(ask) ? gpu_rank(allowed, slot->gpu) : 0;
	return (struct candidate){ slot, { named, set, slot->gpu->index } };
}

static struct candidate rank_by_preference(const struct ask *ask, const struct slot *slot)
{
	const struct request *request = ask->request;
	struct candidate listed = rank_as_listed(ask, slot);
	int64_t named = listed.keys[0], set = listed.keys[1], index = listed.keys[2];
	int64_t unclaimed = ask_unclaimed_mib(ask, slot);
	bool whole = request_memory_mib(request, slot->gpu->usable_mib) == UNKNOWN;

	if (request->prefer == PREFER_UTIL) {
		int64_t load = slot->gpu->util_percent;
		load = load == UNKNOWN ? UNKNOWN_LOAD : load;
		int64_t company = (int64_t)(slot->tenants.count + slot->intruders.count);
		return (struct candidate){ slot, { load, company, named, set, -unclaimed, index } };
	}
	if (request->prefer == PREFER_MEMORY || (request->share && whole))
		return (struct candidate){ slot, { -unclaimed, named, set, index } };
	if (ask_finds_empty(ask, slot))
		return (struct candidate){
			slot, { 0, named, set, whole ? 0 : slot->gpu->usable_mib, index }
		};
	return (struct candidate){ slot, { 1, named, ask_room_mib(ask, slot), set, index } };
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	for (size_t i = 0; i < COUNT_OF(a->keys); i++)
		if (a->keys[i] != b->keys[i])
			return compare_numbers(a->keys[i], b->keys[i]);
	return 0;
}

/* Takes a slot out of the allowance, if that covers it. Only our own limits are known to us. */
static bool spend(const struct ask *ask, const struct slot *slot, struct allowance *left)
{
	if (!ask_is_ours(ask) || slot_count_tenants(slot, ask->party) > 0)
		return true;
	struct ask as_it_is = *ask; /* A turn may never be taken. */
	as_it_is.without_turns = true;
	bool empty = ask_finds_empty(&as_it_is, slot);
	if (left->gpus <= 0 || (empty && left->idle_gpus <= 0))
		return false;
	left->gpus--;
	left->idle_gpus -= empty;
	return true;
}

struct grant slot_grant(const struct slot *slot, int64_t mem_mib)
{
	return (struct grant){
		.index = slot->gpu->index,
		.uuid = xstrdup(slot->gpu->uuid),
		.mem_mib = mem_mib,
		.usable_mib = slot->gpu->usable_mib,
	};
}

bool ask_choose(const struct ask *ask, struct grants *gpus)
{
	cleanup_vector struct candidates open = { 0 }, chosen = { 0 };
	vector_each (slot, &ask->board->slots)
		if (ask_obstacle(ask, slot) == OBSTACLE_NONE)
			vector_push(&open, rank_by_preference(ask, slot));
	vector_sort(&open, compare_candidates);

	size_t wanted = (size_t)ask_gpu_count(ask);
	struct allowance left = board_allowance(ask->board);
	vector_each (candidate, &open)
		if (chosen.count < wanted && spend(ask, candidate->slot, &left))
			vector_push(&chosen, rank_as_listed(ask, candidate->slot));
	if (chosen.count < wanted)
		return false;

	vector_sort(&chosen, compare_candidates);
	vector_each (candidate, &chosen) {
		const struct slot *slot = candidate->slot;
		vector_push(gpus, slot_grant(slot, request_memory_mib(ask->request,
		                                                      slot->gpu->usable_mib)));
	}
	return true;
}
