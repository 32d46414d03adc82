/*
 * slots.h: the inside of a board, shared by the board_*.c files and history.c.
 *
 * A slot is a GPU with its tenants (claims) and intruders (whatever else computes there). A party
 * is a queue. Fair turns work by playing the other parties' moves: each that is ahead of us is
 * promised what it would take, and we place our jobs in what is left.
 */
#pragma once

#include "sched/board.h"
#include "sched/trace.h"

struct party {
	const struct ledger *ledger;
	struct strings held; /* UUIDs, including GPUs that we cannot see. */
	int64_t last_grant_at;
	bool has_turn; /* It is ahead of us, and there is room for something that it wants. */
};

struct tenant {
	const struct party *party;
	int64_t job;
	int64_t mem_mib;  /* UNKNOWN: all of it. */
	int64_t seen_mib; /* What it has allocated. UNKNOWN: some part of the slot's pool. */
	bool promised;    /* Not a claim yet, only its party's turn. */
	bool shy;         /* Promised to a job that will not come if another user is there first. */
	struct process_ids holders;
	struct ints pids;
};

struct intruder {
	const struct gpu_process *process; /* NULL for memory that no listed process explains. */
	int64_t mem_mib;
	bool from_job; /* A job started it, but has no claim here, or none any more. */
	bool leaving;  /* Its claim has just ended, and the reading may be older than that. */
};

/* Why this queue adds no job to a GPU. */
enum closure {
	CLOSED_NOT,
	CLOSED_RESERVED,
	CLOSED_FOR_RIVAL,
	CLOSED_MAX_GPUS,
	CLOSED_LEAVE_FREE,
};

struct slot {
	const struct gpu_reading *gpu;
	const struct trace *trace;
	const char *fault;
	VECTOR(struct tenant) tenants;
	VECTOR(struct intruder) intruders;

	int64_t free_mib;
	int64_t unexplained_mib;
	int64_t pool_mib;     /* Used by tenants, with no telling by which. */
	int64_t headroom_mib; /* For the intruders' growth. */

	bool claim_ended;    /* Since the last observation. */
	int64_t rests_until; /* For `settle` or `courtesy`. */
	const struct gpu_process *successor;

	enum closure closure;
	int64_t reserved_for;
	const struct party *closed_for;
};

struct board {
	struct scene scene;
	VECTOR(struct party) parties; /* Ours, then the others'. */
	VECTOR(struct slot) slots;
	int64_t grant_clock; /* Runs ahead of now, to order the grants made on this board. */
};

/* board.c */

struct party *board_us(const struct board *board) __attribute__((returns_nonnull));

/* A board with no turns dealt and no limits applied, on which `omitted` is no claim. */
struct board *board_lay_out(const struct scene *scene, const struct claim *omitted);

void board_seat(struct board *board, struct party *party, int64_t job,
                const struct request *request, const struct grants *gpus);

/* How many of a slot's tenants are this party's. */
int slot_count_tenants(const struct slot *slot, const struct party *party);

/* Whether a job of ours is on it. */
bool slot_is_held(const struct board *board, const struct slot *slot);

/* Whether it holds nothing but jobs of ours, if even those. */
bool slot_is_ours_alone(const struct board *board, const struct slot *slot);

bool slot_is_set_aside(const struct board *board, const struct slot *slot);

/* board_occupancy.c */

/* Works out whose each process is, once the tenants of all slots are known. */
void slot_take_census(const struct board *board, struct slot *slot);

/* How many generations lie between a process and the nearest of these, or UNKNOWN. */
int process_descent(const struct gpu_process *process, const struct process_ids *ancestors);

/* The smaller, the nearer a holder is among the process's ancestors. INT_MAX if none is. */
int tenant_distance(const struct tenant *tenant, const struct gpu_process *process);

/* board_fit.c */

/* A party's request, and what to imagine away in judging it. */
struct ask {
	const struct board *board;
	const struct party *party;
	const struct request *request;
	bool without_our_jobs; /* And without all else that is about to pass. */
	bool without_turns;
};

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_UNSUITED, /* Not named, or too small. */
	OBSTACLE_UNAVAILABLE,
	OBSTACLE_INTRUDER,
	OBSTACLE_TENANT,
	OBSTACLE_CROWD, /* jobs_per_gpu, or the exclusive compute mode. */
	OBSTACLE_MEMORY,
	OBSTACLE_RESTING,
	OBSTACLE_CLOSED,
};

bool ask_is_ours(const struct ask *ask);
enum obstacle ask_obstacle(const struct ask *ask, const struct slot *slot);

/* The first tenant that the request may not be beside, or NULL. */
const struct tenant *ask_blocking_tenant(const struct ask *ask, const struct slot *slot);

/* Whether there is no tenant or intruder. */
bool ask_finds_empty(const struct ask *ask, const struct slot *slot);

/* Memory that is neither used nor claimed; and the most that a newcomer may claim of it. */
int64_t ask_unclaimed_mib(const struct ask *ask, const struct slot *slot);
int64_t ask_room_mib(const struct ask *ask, const struct slot *slot);

/* board_choice.c */

/* How many more GPUs our settings let us hold, and how many more of the idle ones. */
struct allowance {
	int64_t gpus;
	int64_t idle_gpus;
};

struct allowance board_allowance(const struct board *board);

/* How many GPUs it asks for, with GPUS_ALL worked out. */
int ask_gpu_count(const struct ask *ask);

/* How many slots have that obstacle. */
int ask_count(const struct ask *ask, enum obstacle obstacle);

struct grant slot_grant(const struct slot *slot, int64_t mem_mib);

/* Fills `gpus`, which is empty, if all of the request can be met. */
bool ask_choose(const struct ask *ask, struct grants *gpus);

/* board_reserve.c */

/* Closes the GPUs that we hold beyond max_gpus or leave_free, so that they drain. */
void board_shed_excess(struct board *board);

/* The open slot with the fewest of our jobs among those that `suits` accepts, or NULL. */
struct slot *ask_soonest_free(const struct ask *ask,
                              bool (*suits)(const struct ask *, const struct slot *));

/* board_turns.c */

/* Promises the parties that are ahead of us what they would take. */
void board_deal(struct board *board);

/* Whether a waiting party would take this GPU now, if we left it. */
bool slot_is_wanted(const struct board *board, const struct slot *slot);

/* board_words.c */

/* Sets the reason and detail for a request that cannot be met now. */
void ask_explain(const struct ask *ask, struct placement *placement);
