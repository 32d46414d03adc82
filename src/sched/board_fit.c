/* May a request have this GPU? */
#include "sched/feasible.h"
#include "sched/slots.h"

bool ask_is_ours(const struct ask *ask)
{
	return ask->party == board_us(ask->board);
}

static bool counts(const struct ask *ask, const struct tenant *tenant)
{
	if (tenant->promised)
		return !ask->without_turns;
	return !ask->without_our_jobs || tenant->party != board_us(ask->board);
}

static int64_t count_tenants(const struct ask *ask, const struct slot *slot)
{
	int64_t count = 0;
	vector_each (tenant, &slot->tenants)
		count += counts(ask, tenant);
	return count;
}

static bool has_intruder(const struct ask *ask, const struct slot *slot)
{
	vector_each (intruder, &slot->intruders)
		if (!intruder->leaving || !ask->without_our_jobs)
			return true;
	return false;
}

bool ask_finds_empty(const struct ask *ask, const struct slot *slot)
{
	return count_tenants(ask, slot) == 0 && !has_intruder(ask, slot);
}

static int64_t need_mib(const struct ask *ask, const struct slot *slot)
{
	return request_memory_mib(ask->request, slot->gpu->usable_mib);
}

const struct tenant *ask_blocking_tenant(const struct ask *ask, const struct slot *slot)
{
	vector_each (tenant, &slot->tenants) {
		bool both_sized = need_mib(ask, slot) != UNKNOWN && tenant->mem_mib != UNKNOWN;
		bool same_user = tenant->party->ledger->uid == ask->party->ledger->uid;
		bool may_join = same_user || (ask->request->share && !tenant->shy);
		if (counts(ask, tenant) && !(both_sized && may_join))
			return tenant;
	}
	return NULL;
}

int64_t ask_unclaimed_mib(const struct ask *ask, const struct slot *slot)
{
	int64_t unclaimed = slot->free_mib, pooled_claims = 0;
	bool pool_stays = !ask->without_our_jobs;
	vector_each (tenant, &slot->tenants) {
		if (!counts(ask, tenant)) {
			unclaimed += MAX(tenant->seen_mib, 0);
		} else if (tenant->seen_mib != UNKNOWN) {
			unclaimed -= MAX(tenant->mem_mib - tenant->seen_mib, 0);
		} else {
			pooled_claims += MAX(tenant->mem_mib, 0);
			pool_stays = true;
		}
	}
	vector_each (intruder, &slot->intruders)
		if (intruder->leaving && ask->without_our_jobs)
			unclaimed +=
				intruder->process ? MAX(intruder->mem_mib, 0) : intruder->mem_mib;
	return unclaimed + (pool_stays ? MIN(slot->pool_mib - pooled_claims, 0) : slot->pool_mib);
}

int64_t ask_room_mib(const struct ask *ask, const struct slot *slot)
{
	const struct settings *settings = ask->board->scene.settings;
	int64_t unclaimed = ask_unclaimed_mib(ask, slot);
	/* The few MiB that an idle GPU always has in use must not keep out a job of its size. */
	if (ask_finds_empty(ask, slot))
		return MIN(unclaimed + settings->idle_mem_mib, slot->gpu->usable_mib);
	return MAX(unclaimed - settings->margin_mib - slot->headroom_mib, 0);
}

static bool is_suited(const struct ask *ask, const struct slot *slot)
{
	/* Another queue's setting is folded into what it wants. */
	const struct strings *allowed = &ask->board->scene.settings->gpu_ids;
	return request_suits(ask->request, slot->gpu) &&
	       (!ask_is_ours(ask) || gpu_rank(allowed, slot->gpu) != UNKNOWN);
}

static bool is_crowded(const struct ask *ask, const struct slot *slot)
{
	if (slot->gpu->exclusive)
		return !ask_finds_empty(ask, slot);
	return count_tenants(ask, slot) >= MAX(ask->board->scene.settings->jobs_per_gpu, 1);
}

static bool is_closed(const struct ask *ask, const struct slot *slot)
{
	if (slot->closure == CLOSED_FOR_RIVAL && ask->without_turns)
		return false;
	return ask_is_ours(ask) && slot->closure != CLOSED_NOT;
}

enum obstacle ask_obstacle(const struct ask *ask, const struct slot *slot)
{
	if (!is_suited(ask, slot))
		return OBSTACLE_UNSUITED;
	if (slot->fault || (ask_is_ours(ask) && slot_is_set_aside(ask->board, slot)))
		return OBSTACLE_UNAVAILABLE;
	if (!ask->request->share && has_intruder(ask, slot))
		return OBSTACLE_INTRUDER;
	if (ask_blocking_tenant(ask, slot))
		return OBSTACLE_TENANT;
	if (is_crowded(ask, slot))
		return OBSTACLE_CROWD;
	if (ask_room_mib(ask, slot) < MAX(need_mib(ask, slot), 1))
		return OBSTACLE_MEMORY;
	if (ask->board->scene.now < slot->rests_until &&
	    (slot->successor || !ask->without_our_jobs))
		return OBSTACLE_RESTING;
	return is_closed(ask, slot) ? OBSTACLE_CLOSED : OBSTACLE_NONE;
}
