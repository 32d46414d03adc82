/* batches.h: the store's batches. */
#pragma once

#include "store/store.h"

/* NULL for 0. The pointer holds until another batch is asked for, or the transaction ends. */
const struct batch *store_batch(struct store *store, int64_t id);
struct batch *store_edit_batch(struct store *store, int64_t id);

/* Each gives an id, or 0. By source: the latest made from that file. */
int64_t store_find_batch(struct store *store, const char *name);
int64_t store_find_batch_by_source(struct store *store, const char *source);

int64_t store_add_batch(struct store *store, const char *name, const char *source);

/* `stem`, or else stem-2, stem-3 and so on: a name that no batch or job has. */
char *store_fresh_name(struct store *store, const char *stem);

/* Adds up to `most`: unfinished ones first, then the latest. */
void store_latest_batches(struct store *store, int64_t most, struct batches *batches);

struct fingerprint {
	int64_t value;
	int64_t job;
};

struct fingerprints {
	VECTOR(struct fingerprint);
};

/* Adds those of a batch's jobs, sorted by value and then by id. */
void store_load_fingerprints(struct store *store, int64_t batch, struct fingerprints *found);
