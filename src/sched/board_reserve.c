/*
 * Closing GPUs to this queue's own jobs, so that they drain. A board is surveyed afresh each time,
 * and always closes those with the fewest jobs; since no job joins them, they stay the fewest.
 */
#include "sched/slots.h"

/* Lower is sooner. Among equals, one that would do as it is. */
static int64_t distance_from_free(const struct ask *ask, const struct slot *slot)
{
	struct ask as_it_is = *ask;
	as_it_is.without_our_jobs = false;
	if (ask->request && ask_obstacle(&as_it_is, slot) == OBSTACLE_NONE)
		return UNKNOWN;
	return slot_count_tenants(slot, board_us(ask->board));
}

struct slot *ask_soonest_free(const struct ask *ask,
                              bool (*suits)(const struct ask *, const struct slot *))
{
	struct slot *soonest = NULL;
	vector_each (slot, &ask->board->slots)
		if (slot->closure == CLOSED_NOT && suits(ask, slot) &&
		    (!soonest || distance_from_free(ask, slot) < distance_from_free(ask, soonest)))
			soonest = slot;
	return soonest;
}

static bool is_held(const struct ask *ask, const struct slot *slot)
{
	return slot_is_held(ask->board, slot);
}

static bool is_held_alone(const struct ask *ask, const struct slot *slot)
{
	return is_held(ask, slot) && slot_is_ours_alone(ask->board, slot);
}

void board_shed_excess(struct board *board)
{
	struct ask ask = { .board = board, .party = board_us(board) };
	struct allowance left = board_allowance(board);
	vector_each (slot, &board->slots)
		if (slot->closure != CLOSED_NOT && slot->closure != CLOSED_RESERVED) {
			left.gpus += is_held(&ask, slot);
			left.idle_gpus += is_held_alone(&ask, slot);
		}

	struct slot *slot;
	for (; left.idle_gpus < 0 && (slot = ask_soonest_free(&ask, is_held_alone)); left.gpus++) {
		slot->closure = CLOSED_LEAVE_FREE;
		left.idle_gpus++;
	}
	for (; left.gpus < 0 && (slot = ask_soonest_free(&ask, is_held)); left.gpus++)
		slot->closure = CLOSED_MAX_GPUS;
}

/* A GPU that another queue would take as soon as we left it idle cannot be kept. */
static bool can_be_kept(const struct ask *ask, const struct slot *slot)
{
	return ask_obstacle(ask, slot) == OBSTACLE_NONE && !slot_is_wanted(ask->board, slot);
}

/* Whether our limits would let the job start, once all the jobs that we run now had ended. */
static bool is_within_limits(const struct ask *ask, int64_t count, int64_t shared)
{
	const struct board *board = ask->board;
	struct allowance left = board_allowance(board);
	vector_each (slot, &board->slots)
		if (slot->closure != CLOSED_RESERVED) {
			left.gpus += is_held(ask, slot);
			left.idle_gpus += is_held_alone(ask, slot);
		}
	return count <= left.gpus && count <= MAX(left.idle_gpus, 0) + shared;
}

void board_reserve(struct board *board, int64_t job, const struct request *request)
{
	struct ask ask = {
		.board = board,
		.party = board_us(board),
		.request = request,
		.without_our_jobs = true,
	};
	int count = ask_gpu_count(&ask), keepable = 0, shared = 0;
	vector_each (slot, &board->slots)
		if (can_be_kept(&ask, slot)) {
			keepable++;
			shared += !ask_finds_empty(&ask, slot);
		}
	if (keepable < count || !is_within_limits(&ask, count, shared))
		return;

	for (struct slot *slot; count > 0 && (slot = ask_soonest_free(&ask, can_be_kept));
	     count--) {
		slot->closure = CLOSED_RESERVED;
		slot->reserved_for = job;
	}
	board_shed_excess(board);
}
