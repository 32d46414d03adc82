/* Fair turns. Every queue works out the same order from the same ledgers. */
#include "base/text.h"
#include "sched/slots.h"

#include <string.h>

/* However small the jobs that others want, dealing ends. */
#define MOST_PROMISES 256

struct standing {
	int64_t gpus;
	int64_t last_grant_at;
};

struct rival {
	struct party *party;
	struct standing user; /* Of all its uid's queues. */
};

static struct rival size_up(const struct board *board, struct party *party)
{
	struct rival rival = { .party = party };
	cleanup_strings struct strings held = { 0 };
	vector_each (sibling, &board->parties) {
		if (sibling->ledger->uid != party->ledger->uid)
			continue;
		rival.user.last_grant_at = MAX(rival.user.last_grant_at, sibling->last_grant_at);
		vector_each (uuid, &sibling->held)
			if (!strings_contain(&held, *uuid))
				strings_add(&held, *uuid);
	}
	rival.user.gpus = (int64_t)held.count;
	return rival;
}

/* Users are compared with users; the queues of one user, with each other. */
static struct standing standing_against(const struct rival *rival, const struct rival *other)
{
	if (rival->party->ledger->uid != other->party->ledger->uid)
		return rival->user;
	return (struct standing){ (int64_t)rival->party->held.count, rival->party->last_grant_at };
}

static int compare_rivals(const void *left, const void *right)
{
	const struct rival *a = left, *b = right;
	const struct ledger *a_ledger = a->party->ledger, *b_ledger = b->party->ledger;
	struct standing a_has = standing_against(a, b), b_has = standing_against(b, a);
	if (a_has.gpus != b_has.gpus)
		return compare_numbers(a_has.gpus, b_has.gpus);
	if (a_has.last_grant_at != b_has.last_grant_at)
		return compare_numbers(a_has.last_grant_at, b_has.last_grant_at);
	if (a_ledger->uid != b_ledger->uid)
		return compare_numbers(a_ledger->uid, b_ledger->uid);
	return strcmp(a_ledger->queue ? a_ledger->queue : "",
	              b_ledger->queue ? b_ledger->queue : "");
}

struct rivals {
	VECTOR(struct rival);
};

/* The parties that wait and are ahead of us, first in turn first. */
static struct rivals find_ahead(const struct board *board)
{
	struct rivals ahead = { 0 };
	struct rival us = size_up(board, board_us(board));
	vector_each (party, &board->parties) {
		if (party == us.party || party->ledger->wants.count == 0)
			continue;
		struct rival rival = size_up(board, party);
		if (compare_rivals(&rival, &us) < 0)
			vector_push(&ahead, rival);
	}
	vector_sort(&ahead, compare_rivals);
	return ahead;
}

static bool is_passed_over(const struct board *board, const struct party *party)
{
	return history_turn_ends(board->scene.history, party->ledger) <= board->scene.now;
}

/* Whether a party adds a job to GPUs that it holds depends on settings that we cannot see. */
static bool holds_all(const struct party *party, const struct grants *gpus)
{
	vector_each (grant, gpus) {
		bool held = false;
		vector_each (claim, &party->ledger->claims)
			held |= text_equal(claim->gpu, grant->uuid);
		if (!held)
			return false;
	}
	return true;
}

/*
 * A want stands for any number of like jobs. A party that has fewer soon says so, and what was
 * promised to it is dealt again.
 */
static bool promise(struct board *board, struct party *party)
{
	vector_each (want, &party->ledger->wants) {
		struct ask ask = { .board = board, .party = party, .request = want };
		CLEANUP(grants_free) struct grants gpus = { 0 };
		if (!ask_choose(&ask, &gpus) || holds_all(party, &gpus))
			continue;
		party->has_turn = true;
		if (is_passed_over(board, party))
			return false;
		board_seat(board, party, 0, want, &gpus);
		return true;
	}
	return false;
}

static bool promise_next(struct board *board)
{
	cleanup_vector struct rivals ahead = find_ahead(board);
	vector_each (rival, &ahead)
		if (promise(board, rival->party))
			return true;
	return false;
}

static bool would_do_without_us(const struct ask *ask, const struct slot *slot)
{
	return slot_is_held(ask->board, slot) && ask_obstacle(ask, slot) == OBSTACLE_NONE;
}

/* A GPU that we keep topping up with small jobs would never come free for anyone's turn. */
static void drain_for(struct board *board, const struct party *party)
{
	vector_each (slot, &board->slots)
		if (slot->closed_for == party)
			return;
	vector_each (want, &party->ledger->wants) {
		struct ask ask = {
			.board = board, .party = party, .request = want, .without_our_jobs = true
		};
		struct slot *slot = ask_soonest_free(&ask, would_do_without_us);
		if (slot && ask_gpu_count(&ask) == 1) {
			slot->closure = CLOSED_FOR_RIVAL;
			slot->closed_for = party;
			return;
		}
	}
}

void board_deal(struct board *board)
{
	for (int promises = 0; promises < MOST_PROMISES && promise_next(board);)
		promises++;

	struct rival us = size_up(board, board_us(board));
	cleanup_vector struct rivals ahead = find_ahead(board);
	vector_each (rival, &ahead)
		if (!rival->party->has_turn &&
		    standing_against(rival, &us).gpus < standing_against(&us, rival).gpus)
			drain_for(board, rival->party);
}

bool slot_is_wanted(const struct board *board, const struct slot *slot)
{
	vector_each (party, &board->parties) {
		if (party == board_us(board) || is_passed_over(board, party))
			continue;
		vector_each (want, &party->ledger->wants) {
			struct ask ask = { .board = board, .party = party, .request = want };
			if (ask_obstacle(&ask, slot) == OBSTACLE_NONE &&
			    ask_count(&ask, OBSTACLE_NONE) >= ask_gpu_count(&ask))
				return true;
		}
	}
	return false;
}
