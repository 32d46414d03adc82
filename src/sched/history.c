#include "base/clock.h"
#include "base/text.h"
#include "sched/slots.h"
#include "sched/verdict.h"

/* How long a turn waits for its queue. */
#define TURN_PATIENCE (5 * SECONDS)

/* After a pause this much longer than `poll`, what changed is not known to have changed lately. */
#define LONG_PAUSE (5 * SECONDS)

/* A process that has not grown for this long holds still. */
#define SPURT_TIME (3 * SECONDS)

#define ASIDE_TIME (5 * MINUTES)
#define SUSPECT_DEATHS 3
#define SUSPECT_DEATHS_UNBATCHED 5 /* Unrelated jobs say less about a GPU. */

/* Another queue's turn, which it has not taken yet. */
struct turn {
	uint64_t queue;
	int64_t last_grant_at;
	int64_t since;
};

struct turns {
	VECTOR(struct turn);
};

struct history {
	VECTOR(struct trace) traces;
	struct turns turns;
	int64_t observed_at;
};

struct history *history_new(void)
{
	return xcalloc(1, sizeof(struct history));
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vector_each (trace, &history->traces) {
		free(trace->uuid);
		vector_free(&trace->sightings);
		vector_free(&trace->holders);
	}
	vector_free(&history->traces);
	vector_free(&history->turns);
	free(history);
}

static struct trace *find_trace(const struct history *history, const char *uuid)
{
	vector_each (trace, &history->traces)
		if (text_equal(trace->uuid, uuid))
			return trace;
	return NULL;
}

static struct trace *ensure_trace(struct history *history, const char *uuid)
{
	struct trace *trace = find_trace(history, uuid);
	if (!trace) {
		trace = vector_add(&history->traces);
		trace->uuid = xstrdup(uuid);
	}
	return trace;
}

const struct trace *history_trace(const struct history *history, const char *uuid)
{
	static const struct trace empty;
	const struct trace *trace = history && uuid ? find_trace(history, uuid) : NULL;
	return trace ? trace : &empty;
}

static const struct sighting *find_sighting(const struct sightings *sightings, pid_t pid)
{
	vector_each (sighting, sightings)
		if (sighting->pid == pid)
			return sighting;
	return NULL;
}

const struct sighting *trace_sighting(const struct trace *trace, pid_t pid)
{
	return find_sighting(&trace->sightings, pid);
}

static struct sighting sight_intruder(const struct trace *trace, const struct intruder *intruder,
                                      int64_t now)
{
	pid_t pid = intruder->process ? intruder->process->pid : 0;
	int64_t mem_mib = MAX(intruder->mem_mib, 0);
	const struct sighting *earlier = trace_sighting(trace, pid);
	struct sighting seen = earlier ? *earlier : (struct sighting){ .pid = pid };
	if (now >= seen.grew_at + SPURT_TIME)
		seen.spurt_mib = 0;
	if (earlier && mem_mib > seen.peak_mib) {
		seen.spurt_mib += mem_mib - seen.peak_mib;
		seen.grew_at = now;
	}
	seen.from_job = intruder->from_job;
	seen.peak_mib = MAX(seen.peak_mib, mem_mib);
	return seen;
}

static bool is_listed(const struct gpu_reading *gpu, pid_t pid)
{
	vector_each (process, &gpu->processes)
		if (process->pid == pid)
			return true;
	return false;
}

/* `changed_at` is when whatever differs from the last reading is taken to have happened. */
static void observe_processes(struct trace *trace, const struct slot *slot, int64_t now,
                              int64_t changed_at)
{
	struct sightings seen = { 0 };
	vector_each (intruder, &slot->intruders)
		vector_push(&seen, sight_intruder(trace, intruder, now));
	vector_each (tenant, &slot->tenants)
		vector_each (pid, &tenant->pids)
			vector_push(&seen, ((struct sighting){ .pid = *pid, .from_job = true }));

	vector_each (earlier, &trace->sightings)
		if (!earlier->from_job && !find_sighting(&seen, earlier->pid) &&
		    !is_listed(slot->gpu, earlier->pid))
			trace->left_at = changed_at;
	vector_free(&trace->sightings);
	trace->sightings = seen;
}

static void observe_claims(struct trace *trace, const struct slot *slot, int64_t now)
{
	bool leaving = false;
	vector_each (intruder, &slot->intruders)
		leaving |= intruder->leaving;
	if (slot->tenants.count == 0 && !leaving)
		trace->baseline_mib = slot->unexplained_mib;
	trace->baseline_mib = MIN(trace->baseline_mib, slot->unexplained_mib);

	if (slot->claim_ended)
		trace->released_at = now;
	trace->claim_count = slot->tenants.count;
	trace->holders.count = 0;
	vector_each (tenant, &slot->tenants)
		vector_each (holder, &tenant->holders)
			vector_push(&trace->holders, *holder);
}

static uint64_t queue_key(const struct ledger *ledger)
{
	return hash_text(hash_bytes(HASH_START, &ledger->uid, sizeof ledger->uid), ledger->queue);
}

static const struct turn *find_turn(const struct history *history, const struct ledger *rival)
{
	vector_each (turn, &history->turns)
		if (turn->queue == queue_key(rival) && turn->last_grant_at == rival->last_grant_at)
			return turn;
	return NULL;
}

int64_t history_turn_ends(const struct history *history, const struct ledger *rival)
{
	const struct turn *turn = history ? find_turn(history, rival) : NULL;
	return turn ? turn->since + TURN_PATIENCE : NEVER;
}

static void observe_turns(struct history *history, const struct scene *scene)
{
	struct board *board = board_survey(scene);
	struct turns open = { 0 };
	vector_each (party, &board->parties) {
		if (!party->has_turn)
			continue;
		const struct turn *earlier = find_turn(history, party->ledger);
		*vector_add(&open) = (struct turn){
			.queue = queue_key(party->ledger),
			.last_grant_at = party->ledger->last_grant_at,
			.since = earlier ? earlier->since : scene->now,
		};
	}
	board_free(board);
	vector_free(&history->turns);
	history->turns = open;
}

void history_observe(struct history *history, const struct scene *scene)
{
	struct scene remembered = *scene;
	remembered.history = history;
	bool paused = scene->now - history->observed_at > scene->settings->poll + LONG_PAUSE;
	if (paused)
		history->turns.count = 0;

	/* The board points into the traces, so they must not move while it stands. */
	vector_each (gpu, &scene->reading->gpus)
		if (gpu->uuid)
			ensure_trace(history, gpu->uuid);
	struct board *board = board_lay_out(&remembered, NULL);
	vector_each (slot, &board->slots) {
		if (slot->fault)
			continue;
		struct trace *trace = find_trace(history, slot->gpu->uuid);
		observe_processes(trace, slot, scene->now,
		                  paused ? history->observed_at : scene->now);
		observe_claims(trace, slot, scene->now);
	}
	board_free(board);

	observe_turns(history, &remembered);
	history->observed_at = scene->now;
}

static bool is_suspect(const struct trace *trace)
{
	return trace->deaths >= (trace->batch ? SUSPECT_DEATHS : SUSPECT_DEATHS_UNBATCHED);
}

/* Whether jobs like those that die on the suspect live on the witness. */
static bool testifies(const struct trace *witness, const struct trace *suspect)
{
	return witness->batch == suspect->batch && witness->deaths == 0 && witness->lived_at &&
	       (suspect->batch || witness->lived_at >= suspect->first_death_at);
}

static void judge(const struct history *history, struct trace *suspect)
{
	bool live_elsewhere = false, die_elsewhere = false;
	vector_each (other, &history->traces) {
		live_elsewhere |= testifies(other, suspect);
		die_elsewhere |=
			other != suspect && other->batch == suspect->batch && is_suspect(other);
	}
	if (live_elsewhere)
		suspect->aside_until = suspect->last_death_at + ASIDE_TIME;
	else if (die_elsewhere) /* The jobs are at fault after all. */
		suspect->aside_until = 0;
}

static void note_outcome(struct trace *trace, int64_t batch, bool died_at_once, int64_t now)
{
	if (trace->batch != batch || !died_at_once)
		trace->deaths = 0;
	trace->batch = batch;
	if (!died_at_once) {
		trace->lived_at = now;
		trace->aside_until = 0;
		return;
	}
	if (trace->deaths++ == 0)
		trace->first_death_at = now;
	trace->last_death_at = now;
}

void history_note_outcome(struct history *history, const struct grants *gpus, int64_t batch,
                          bool died_at_once, int64_t now)
{
	vector_each (grant, gpus)
		note_outcome(ensure_trace(history, grant->uuid), batch, died_at_once, now);
	vector_each (trace, &history->traces)
		if (is_suspect(trace))
			judge(history, trace);
}

/* Out-of-memory and a failed start say nothing about a GPU's health. */
void history_note_end(struct history *history, const struct job *job,
                      const struct job_refs *running, int64_t now)
{
	const struct attempt *attempt = &job->last;
	enum reason reason = attempt->result.reason;
	bool died = attempt_died_at_once(attempt);
	if (attempt->gpus.count == 0 || attempt->result.cancelled ||
	    (died && reason != REASON_EXIT && reason != REASON_SIGNAL))
		return;
	vector_each (other, running)
		if (died && attempt_has_outlived(&(*other)->last, attempt))
			history_note_outcome(history, &(*other)->last.gpus, (*other)->batch_id,
			                     false, now);
	history_note_outcome(history, &attempt->gpus, job->batch_id, died, now);
}
