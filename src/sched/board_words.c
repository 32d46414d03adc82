/* The sentences that say what a GPU is doing, and why a request waits. */
#include "base/text.h"
#include "base/units.h"
#include "sched/slots.h"

#include <inttypes.h>

#define MOST_NAMED 4

static const char set_aside_cause[] =
	"set aside for a while, since jobs keep dying on it at once while they live elsewhere";

static struct label user_name(const char *user, int64_t uid)
{
	return user ? format_label("%s", user) : format_label("uid %" PRId64, uid);
}

static void add_party(struct buffer *out, const struct board *board, const struct party *party)
{
	const struct ledger *ledger = party->ledger, *own = board->scene.own;
	bool sibling = own->queue && ledger->uid == own->uid;
	buffer_printf(out, "%s%s", user_name(ledger->user, ledger->uid).text,
	              sibling ? "'s other queue" : "");
}

static void add_tenant(struct buffer *out, const struct board *board, const struct tenant *tenant)
{
	const struct ledger *ledger = tenant->party->ledger;
	if (tenant->promised) {
		buffer_add(out, "the next job of ");
		add_party(out, board, tenant->party);
	} else if (tenant->job == 0) {
		buffer_printf(out, "a pick of %s", user_name(ledger->user, ledger->uid).text);
	} else {
		buffer_printf(out, "job %" PRId64 "%s", tenant->job,
		              tenant->party == board_us(board) ? "" : " of ");
		if (tenant->party != board_us(board))
			add_party(out, board, tenant->party);
	}
	if (tenant->party != board_us(board) && tenant->seen_mib > 0)
		buffer_printf(out, " (pid %d, %s)", tenant->pids.items[0],
		              format_size(tenant->seen_mib).text);
	else if (tenant->mem_mib != UNKNOWN)
		buffer_printf(out, " (%s)", format_size(tenant->mem_mib).text);
}

static void add_process(struct buffer *out, const struct gpu_process *process, int64_t mem_mib)
{
	if (process->user || process->uid != UNKNOWN)
		buffer_add(out, user_name(process->user, process->uid).text);
	else
		buffer_add(out, "an unknown user");
	buffer_printf(out, " (pid %d", process->pid);
	if (mem_mib != UNKNOWN)
		buffer_printf(out, ", %s", format_size(mem_mib).text);
	buffer_add(out, ")");
}

static void add_more(struct buffer *out, size_t more)
{
	if (more > 0)
		buffer_printf(out, " and %zu more", more);
}

static void add_intruders(struct buffer *out, const struct slot *slot)
{
	const struct intruder *largest = slot->intruders.items;
	size_t processes = 0;
	vector_each (intruder, &slot->intruders)
		if (intruder->process && (processes++ == 0 || intruder->mem_mib > largest->mem_mib))
			largest = intruder;
	if (processes == 0) {
		buffer_printf(out, "in use: %s of its memory belongs to no listed process",
		              format_size(largest->mem_mib).text);
		return;
	}
	buffer_add(out, "in use by ");
	add_process(out, largest->process, largest->mem_mib);
	add_more(out, processes - 1);
}

static size_t count_claims(const struct slot *slot)
{
	size_t count = 0;
	vector_each (tenant, &slot->tenants)
		count += !tenant->promised;
	return count;
}

static void add_occupants(struct buffer *out, const struct board *board, const struct slot *slot)
{
	if (slot->intruders.count > 0) {
		add_intruders(out, slot);
	} else if (slot->tenants.count > 0) {
		buffer_add(out, "claimed by ");
		add_tenant(out, board, slot->tenants.items);
		add_more(out, MAX(count_claims(slot), 1) - 1);
	} else {
		buffer_add(out, "in use by a display, or by processes below ignore_below");
	}
}

static void add_rest(struct buffer *out, const struct slot *slot)
{
	if (!slot->successor) {
		buffer_add(out, "left to settle, since a process has just left it");
		return;
	}
	buffer_add(out, "left out of courtesy for the next run of ");
	add_process(out, slot->successor, UNKNOWN);
}

static char *driver_problem(const struct reading *reading)
{
	if (reading->driver != DRIVER_BROKEN)
		return xstrdup("this machine has no NVIDIA GPU");
	return xstrdup(reading->fault ? reading->fault : "the driver has not answered yet");
}

static enum gpu_state describe_slot(struct buffer *out, const struct board *board,
                                    const struct slot *slot)
{
	if (slot->fault) {
		buffer_add(out, slot->fault);
		return GPU_UNAVAILABLE;
	}
	if (slot->intruders.count > 0 || count_claims(slot) > 0) {
		add_occupants(out, board, slot);
		return slot->intruders.count > 0 ? GPU_BUSY : GPU_CLAIMED;
	}
	if (slot_is_set_aside(board, slot)) {
		buffer_add(out, set_aside_cause);
		return GPU_UNAVAILABLE;
	}
	if (board->scene.now < slot->rests_until)
		add_rest(out, slot);
	return GPU_IDLE;
}

static struct gpu_holder describe_tenant(const struct tenant *tenant)
{
	struct gpu_holder holder = {
		.uid = tenant->party->ledger->uid,
		.user = xstrdup(tenant->party->ledger->user),
		.job = tenant->job,
		.mem_mib = tenant->mem_mib,
	};
	vector_each (pid, &tenant->pids)
		vector_push(&holder.pids, *pid);
	return holder;
}

void board_describe(const struct board *board, struct machine *machine)
{
	machine_clear(machine);
	if (board->slots.count == 0)
		machine->problem = driver_problem(board->scene.reading);
	vector_each (slot, &board->slots) {
		struct gpu_status *status = vector_add(&machine->gpus);
		struct buffer detail = { 0 };
		status->reading = gpu_reading_copy(slot->gpu);
		status->state = describe_slot(&detail, board, slot);
		status->detail = detail.data;
		vector_each (tenant, &slot->tenants)
			if (!tenant->promised)
				vector_push(&status->claims, describe_tenant(tenant));
	}
}

static void add_closure(struct buffer *out, const struct board *board, const struct slot *slot)
{
	if (slot->closure == CLOSED_RESERVED) {
		buffer_printf(out, "kept for job %" PRId64, slot->reserved_for);
	} else if (slot->closure == CLOSED_FOR_RIVAL) {
		buffer_add(out, "being emptied for ");
		add_party(out, board, slot->closed_for);
	} else {
		buffer_printf(out, "being emptied to keep to %s",
		              slot->closure == CLOSED_MAX_GPUS ? "max_gpus" : "leave_free");
	}
}

static void add_obstacle(struct buffer *out, const struct ask *ask, const struct slot *slot,
                         enum obstacle obstacle)
{
	const struct board *board = ask->board;
	buffer_printf(out, "GPU %d is ", slot->gpu->index);
	switch (obstacle) {
	case OBSTACLE_UNAVAILABLE:
		buffer_printf(out, "unavailable: %s", slot->fault ? slot->fault : set_aside_cause);
		break;
	case OBSTACLE_TENANT:
		buffer_add(out,
		           ask_blocking_tenant(ask, slot)->promised ? "due to " : "claimed by ");
		add_tenant(out, board, ask_blocking_tenant(ask, slot));
		break;
	case OBSTACLE_CROWD:
		add_occupants(out, board, slot);
		buffer_add(out, slot->gpu->exclusive ? ", and its compute mode allows one process"
		                                     : ", as many as jobs_per_gpu allows");
		break;
	case OBSTACLE_MEMORY:
		add_occupants(out, board, slot);
		buffer_printf(out, ", with room for %s", format_size(ask_room_mib(ask, slot)).text);
		break;
	case OBSTACLE_RESTING:
		add_rest(out, slot);
		break;
	case OBSTACLE_CLOSED:
		add_closure(out, board, slot);
		break;
	default:
		add_occupants(out, board, slot);
	}
}

static bool is_plainly_ours(const struct ask *ask, const struct slot *slot)
{
	return ask_obstacle(ask, slot) == OBSTACLE_TENANT && slot_is_ours_alone(ask->board, slot);
}

/* Several GPUs that run our own jobs are only counted, which leaves room for the surprises. */
static char *list_obstacles(const struct ask *ask)
{
	int ours = 0, others = 0;
	vector_each (slot, &ask->board->slots)
		ours += is_plainly_ours(ask, slot);

	struct buffer list = { 0 };
	vector_each (slot, &ask->board->slots) {
		enum obstacle obstacle = ask_obstacle(ask, slot);
		if (obstacle == OBSTACLE_NONE || obstacle == OBSTACLE_UNSUITED ||
		    (ours > 1 && is_plainly_ours(ask, slot)) || ++others > MOST_NAMED)
			continue;
		buffer_separate(&list, "; ");
		add_obstacle(&list, ask, slot, obstacle);
	}
	if (others > MOST_NAMED)
		buffer_printf(&list, "; %d more cannot be had", others - MOST_NAMED);
	if (ours > 1) {
		buffer_separate(&list, "; ");
		buffer_printf(&list, "%d GPUs run this queue's jobs", ours);
	}
	return buffer_take(&list);
}

static char *explain_obstacles(const struct ask *ask)
{
	const struct request *request = ask->request;
	int count = ask_gpu_count(ask);
	int suited = (int)ask->board->slots.count - ask_count(ask, OBSTACLE_UNSUITED);
	if ((size_t)count > ask->board->slots.count)
		return xasprintf("needs %d GPU%s, but this machine has %zu", count,
		                 text_plural(count), ask->board->slots.count);
	if (suited < count)
		return xasprintf("needs %d GPU%s, but its size, --gpu-ids and the gpu_ids setting "
		                 "leave %d",
		                 count, text_plural(count), suited);
	cleanup_free char *list = list_obstacles(ask);
	struct label size = format_size(request->memory);
	if (request->memory_kind == MEMORY_MIB && count > 1)
		return xasprintf("needs %s on each of %d GPUs: %s", size.text, count, list);
	if (request->memory_kind == MEMORY_MIB)
		return xasprintf("needs %s: %s", size.text, list);
	return count > 1 ? xasprintf("needs %d GPUs: %s", count, list) : take_text(&list);
}

static int count_closed(const struct ask *ask, enum closure closure)
{
	int count = 0;
	vector_each (slot, &ask->board->slots)
		count += slot->closure == closure && ask_obstacle(ask, slot) == OBSTACLE_CLOSED;
	return count;
}

/* The sentence if one of our own limits is what stands in the way, else NULL. */
static char *explain_limit(const struct ask *ask)
{
	const struct settings *settings = ask->board->scene.settings;
	int count = ask_gpu_count(ask), joinable = 0;
	int64_t held = (int64_t)ask->party->held.count;
	vector_each (slot, &ask->board->slots) {
		enum obstacle obstacle = ask_obstacle(ask, slot);
		joinable += slot_count_tenants(slot, ask->party) > 0 && obstacle == OBSTACLE_NONE;
	}
	int open = ask_count(ask, OBSTACLE_NONE) + count_closed(ask, CLOSED_MAX_GPUS) +
	           count_closed(ask, CLOSED_LEAVE_FREE);
	bool whole = request_memory_mib(ask->request, 0) == UNKNOWN;
	bool over = count - joinable > board_allowance(ask->board).gpus;

	if (settings->max_gpus != UNKNOWN && count > settings->max_gpus)
		return xasprintf("needs %d GPU%s, but max_gpus is %" PRId64, count,
		                 text_plural(count), settings->max_gpus);
	if (over && (whole || open >= count))
		return xasprintf("max_gpus is %" PRId64 ", and this queue holds %" PRId64 "%s",
		                 settings->max_gpus, held,
		                 held + count <= settings->max_gpus
		                         ? " and keeps more for an earlier job"
		                         : "");
	if (open >= count)
		return xasprintf("leave_free keeps %" PRId64 " GPU%s idle for others",
		                 settings->leave_free, text_plural(settings->leave_free));
	return NULL;
}

static enum reason find_reason(const struct ask *ask)
{
	int count = ask_gpu_count(ask), faulty = 0, working = 0;
	vector_each (slot, &ask->board->slots)
		if (ask_obstacle(ask, slot) != OBSTACLE_UNSUITED)
			++*(slot->fault ? &faulty : &working);
	if (working < count && working + faulty >= count)
		return REASON_DRIVER;

	struct ask out_of_turn = *ask;
	out_of_turn.without_turns = true;
	if (ask_count(&out_of_turn, OBSTACLE_NONE) >= count)
		return REASON_TURN;
	if (ask_count(ask, OBSTACLE_NONE) + ask_count(ask, OBSTACLE_MEMORY) >= count)
		return REASON_MEMORY;
	return REASON_GPUS;
}

void ask_explain(const struct ask *ask, struct placement *placement)
{
	if (ask->board->slots.count == 0) {
		const struct reading *reading = ask->board->scene.reading;
		placement->reason = REASON_DRIVER;
		placement->detail = driver_problem(reading);
		if (reading->cardless)
			replace_text(&placement->detail,
			             xasprintf("%s; add it with --on CLUSTER, or with --cpu",
			                       placement->detail));
	} else if ((placement->detail = explain_limit(ask))) {
		placement->reason = REASON_LIMIT;
	} else {
		placement->reason = find_reason(ask);
		placement->detail = explain_obstacles(ask);
	}
}
