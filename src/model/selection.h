/* selection.h: which jobs the user means. */
#pragma once

#include "model/job.h"

struct id_range {
	int64_t first, last;
};

struct id_ranges {
	VECTOR(struct id_range);
};

DECLARE_RECORD(id_range);

/* The jobs that any of ids, names, last and all picks; or, with none of them, every job. */
struct selection {
	struct id_ranges ids;
	struct strings names; /* Of jobs or batches. */
	bool last;
	bool all;

	/* Each of these, unless it is 0, narrows that down. */
	int states; /* A mask. */
	int64_t parent;
};

DECLARE_RECORD(selection);

/* A selection of one job. */
struct selection selection_of(int64_t id);

/* Adds 7, 7-12, 7,9, ids between white space, `last`, or a name. */
bool selection_add(struct selection *selection, const char *text, struct error *err);

/* Adds a state, or several between commas. */
bool selection_add_states(struct selection *selection, const char *text, struct error *err);

/* Whether the user has said nothing. */
bool selection_is_empty(const struct selection *selection);

/* Refuses a name for a job or batch that selection_add() would take for something else. */
bool name_check(const char *name, struct error *err);

/* Adds a range, joining it to the last one where they touch. */
void id_ranges_add(struct id_ranges *ranges, int64_t first, int64_t last);

/* Sorts the ranges, and joins those that touch. */
void id_ranges_normalise(struct id_ranges *ranges);

/* Removes from normalised ranges the ids that other normalised ranges hold. */
void id_ranges_subtract(struct id_ranges *ranges, const struct id_ranges *removed);

/* The first of the normalised ranges that ends at or after `id`, or NULL. */
const struct id_range *id_ranges_seek(const struct id_ranges *ranges, int64_t id);

bool id_ranges_contain(const struct id_ranges *ranges, int64_t id);
int64_t id_ranges_count(const struct id_ranges *ranges);

/* "7-12, 15", cut short after a few. */
char *id_ranges_describe(const struct id_ranges *ranges);
