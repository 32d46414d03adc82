#include "base/clock.h"
#include "base/text.h"
#include "sched/feasible.h"
#include "sched/slots.h"

/* How soon to look again at a GPU that a job's process is leaving. */
#define LEAVING_POLL 20

DEFINE_SCHEMA(placement, FIELD_LIST(placement, gpus, grant),
              FIELD_ENUM(placement, reason, reason_words), FIELD(placement, detail));

struct party *board_us(const struct board *board)
{
	return board->parties.items;
}

static struct slot *find_slot(const struct board *board, const char *uuid)
{
	vector_each (slot, &board->slots)
		if (uuid && text_equal(slot->gpu->uuid, uuid))
			return slot;
	return NULL;
}

int slot_count_tenants(const struct slot *slot, const struct party *party)
{
	int count = 0;
	vector_each (tenant, &slot->tenants)
		count += tenant->party == party;
	return count;
}

bool slot_is_held(const struct board *board, const struct slot *slot)
{
	return slot_count_tenants(slot, board_us(board)) > 0;
}

bool slot_is_ours_alone(const struct board *board, const struct slot *slot)
{
	return !slot->fault && slot->intruders.count == 0 &&
	       (size_t)slot_count_tenants(slot, board_us(board)) == slot->tenants.count;
}

bool slot_is_set_aside(const struct board *board, const struct slot *slot)
{
	return board->scene.now < slot->trace->aside_until;
}

static const char *find_fault(const struct gpu_reading *gpu)
{
	if (gpu->fault)
		return gpu->fault;
	bool known = gpu->uuid && gpu->usable_mib > 0 && gpu->used_mib >= 0 && gpu->free_mib >= 0;
	return known ? NULL : "the driver does not say how much of its memory is in use";
}

/* Returns the new tenant, or NULL if the GPU is not one that we see. */
static struct tenant *add_tenant(struct board *board, struct party *party, const char *uuid,
                                 int64_t job, int64_t mem_mib)
{
	if (uuid && !strings_contain(&party->held, uuid))
		strings_add(&party->held, uuid);
	struct slot *slot = find_slot(board, uuid);
	if (!slot)
		return NULL;
	vector_push(&slot->tenants,
	            ((struct tenant){ .party = party, .job = job, .mem_mib = mem_mib }));
	return vector_last(&slot->tenants);
}

static void add_claim(struct board *board, struct party *party, const struct claim *claim)
{
	struct tenant *tenant = add_tenant(board, party, claim->gpu, claim->job, claim->mem_mib);
	if (!tenant || claim->intent)
		return;
	tenant->seen_mib = UNKNOWN;
	vector_each (holder, &claim->holders)
		vector_push(&tenant->holders, *holder);
}

static void add_party(struct board *board, const struct ledger *ledger)
{
	vector_push(&board->parties,
	            ((struct party){ .ledger = ledger, .last_grant_at = ledger->last_grant_at }));
}

struct board *board_lay_out(const struct scene *scene, const struct claim *omitted)
{
	struct board *board = xcalloc(1, sizeof *board);
	board->scene = *scene;
	board->grant_clock = scene->now;
	if (scene->reading->driver == DRIVER_WORKING)
		vector_each (gpu, &scene->reading->gpus)
			*vector_add(&board->slots) = (struct slot){
				.gpu = gpu,
				.trace = history_trace(scene->history, gpu->uuid),
				.fault = find_fault(gpu),
			};

	add_party(board, scene->own);
	vector_each (ledger, scene->others)
		add_party(board, ledger);
	vector_each (party, &board->parties)
		vector_each (claim, &party->ledger->claims)
			if (claim != omitted)
				add_claim(board, party, claim);

	vector_each (slot, &board->slots)
		slot_take_census(board, slot);
	return board;
}

struct board *board_survey(const struct scene *scene)
{
	struct board *board = board_lay_out(scene, NULL);
	board_shed_excess(board);
	board_deal(board);
	return board;
}

void board_free(struct board *board)
{
	if (!board)
		return;
	vector_each (slot, &board->slots) {
		vector_each (tenant, &slot->tenants) {
			vector_free(&tenant->holders);
			vector_free(&tenant->pids);
		}
		vector_free(&slot->tenants);
		vector_free(&slot->intruders);
	}
	vector_each (party, &board->parties)
		strings_free(&party->held);
	vector_free(&board->slots);
	vector_free(&board->parties);
	free(board);
}

void board_place(const struct board *board, const struct request *request,
                 struct placement *placement)
{
	placement_clear(placement);
	struct ask ask = { .board = board, .party = board_us(board), .request = request };
	if (!ask_choose(&ask, &placement->gpus))
		ask_explain(&ask, placement);
}

/*
 * A queue that is given a turn and does not take it is passed over, for all its jobs. Others, who
 * do not know what we keep, would give one wherever they see room.
 */
bool board_merits_turn(const struct board *board, const struct request *request, enum reason reason)
{
	if (reason == REASON_DRIVER || reason == REASON_LIMIT)
		return false;
	struct ask ask = { .board = board, .party = board_us(board), .request = request };
	return ask_count(&ask, OBSTACLE_NONE) + ask_count(&ask, OBSTACLE_CLOSED) <
	       ask_gpu_count(&ask);
}

void board_narrow_want(const struct board *board, struct request *want)
{
	cleanup_strings struct strings kept = { 0 };
	bool narrowed = false;
	vector_each (slot, &board->slots) {
		if (!slot->gpu->uuid || gpu_rank(&want->gpu_ids, slot->gpu) == UNKNOWN)
			continue;
		if (slot_is_set_aside(board, slot))
			narrowed = true;
		else
			strings_add(&kept, slot->gpu->uuid);
	}
	if (narrowed)
		want_set_gpus(want, &kept);
}

void board_seat(struct board *board, struct party *party, int64_t job,
                const struct request *request, const struct grants *gpus)
{
	vector_each (grant, gpus) {
		struct tenant *tenant = add_tenant(board, party, grant->uuid, job, grant->mem_mib);
		if (tenant) {
			tenant->promised = party != board_us(board);
			tenant->shy = tenant->promised && !request->share;
		}
	}
	party->last_grant_at = ++board->grant_clock;
}

void board_take(struct board *board, int64_t job, const struct request *request,
                const struct grants *gpus)
{
	board_seat(board, board_us(board), job, request, gpus);
	board_deal(board);
}

static void keep_sooner(int64_t *next, int64_t when, int64_t now)
{
	if (when > now)
		*next = MIN(*next, when);
}

int64_t board_next_change(const struct board *board)
{
	int64_t next = NEVER, now = board->scene.now;
	vector_each (slot, &board->slots) {
		keep_sooner(&next, slot->rests_until, now);
		keep_sooner(&next, slot->trace->aside_until, now);
		vector_each (intruder, &slot->intruders)
			if (intruder->leaving)
				keep_sooner(&next, now + LEAVING_POLL, now);
	}
	vector_each (rival, board->scene.others) {
		keep_sooner(&next, history_turn_ends(board->scene.history, rival), now);
		if (rival->wants.count > 0)
			keep_sooner(&next, rival->wants_until, now);
		vector_each (claim, &rival->claims)
			keep_sooner(&next, claim->until, now);
	}
	return next;
}

/*
 * Turn order cannot settle a race, since the other queue may have scanned before we published, and
 * be launching already. So whoever sees a clash withdraws. If both do, wants decide the retry.
 */
bool board_conflicts(const struct claim *intent, const struct ledger *own,
                     const struct ledgers *others, void *scene)
{
	struct scene latest = *(const struct scene *)scene;
	latest.own = own;
	latest.others = others;
	struct board *board = board_lay_out(&latest, intent);
	struct request request = {
		.gpu_count = 1,
		.memory_kind = intent->mem_mib == UNKNOWN ? MEMORY_WHOLE : MEMORY_MIB,
		.memory = intent->mem_mib,
		.share = intent->share,
	};
	struct ask ask = { .board = board, .party = board_us(board), .request = &request };
	const struct slot *slot = find_slot(board, intent->gpu);
	bool conflicts = !slot || ask_obstacle(&ask, slot) != OBSTACLE_NONE;
	board_free(board);
	return conflicts;
}
