#include "store/batches.h"

#include "store/sql.h"

/* A batch goes with its last job. */
void batches_flush(struct store *store)
{
	if (!store->batch_edited)
		return;
	struct batch *batch = &store->batch;
	store->batch_edited = false;
	if (counts_sum(&batch->counts, STATES_ALL) == 0) {
		sql_run(store, "DELETE FROM batches WHERE id = ?", NUMBER(batch->id));
		batch_clear(batch);
		return;
	}
	bool unfinished = counts_sum(&batch->counts, STATES_UNFINISHED) > 0;
	sql_run(store, "UPDATE batches SET record = ? WHERE id = ?", RECORD(&batch_schema, batch),
	        NUMBER(batch->id));
	sql_run(store, "UPDATE batches SET unfinished = ?1 WHERE id = ?2 AND unfinished != ?1",
	        NUMBER(unfinished), NUMBER(batch->id));
}

const struct batch *store_batch(struct store *store, int64_t id)
{
	if (id == 0)
		return NULL;
	if (store->batch.id == id)
		return &store->batch;
	batches_flush(store);
	sqlite3_stmt *row = sql_query(store, "SELECT record FROM batches WHERE id = ?", NUMBER(id));
	return sql_step_record(store, row, &batch_schema, &store->batch) ? &store->batch : NULL;
}

struct batch *store_edit_batch(struct store *store, int64_t id)
{
	if (!store_batch(store, id))
		return NULL;
	store->batch_edited = true;
	return &store->batch;
}

int64_t store_find_batch(struct store *store, const char *name)
{
	return sql_number(store, "SELECT id FROM batches WHERE name = ?", TEXT(name));
}

int64_t store_find_batch_by_source(struct store *store, const char *source)
{
	return sql_number(store, "SELECT max(id) FROM batches WHERE source = ?", TEXT(source));
}

int64_t store_add_batch(struct store *store, const char *name, const char *source)
{
	batches_flush(store);
	sql_run(store, "INSERT INTO batches VALUES (NULL, ?, ?, 1, '{}')", TEXT(name),
	        TEXT(source));
	batch_clear(&store->batch);
	store->batch.id = sql_last_id(store);
	store->batch.name = xstrdup(name);
	store->batch_edited = true;
	return store->batch.id;
}

char *store_fresh_name(struct store *store, const char *stem)
{
	char *name = xstrdup(stem);
	for (int number = 2; store_find_batch(store, name) ||
	                     sql_number(store, "SELECT 1 FROM jobs WHERE name = ?", TEXT(name));
	     number++)
		replace_text(&name, xasprintf("%s-%d", stem, number));
	return name;
}

void store_latest_batches(struct store *store, int64_t most, struct batches *batches)
{
	batches_flush(store);
	sqlite3_stmt *rows = sql_query(
		store, "SELECT record FROM batches ORDER BY unfinished DESC, id DESC LIMIT ?",
		NUMBER(most));
	for (struct batch batch = batch_new(); sql_step_record(store, rows, &batch_schema, &batch);
	     batch = batch_new())
		vector_push(batches, batch);
}

void store_load_fingerprints(struct store *store, int64_t batch, struct fingerprints *found)
{
	sqlite3_stmt *rows = sql_query(
		store, "SELECT fingerprint, id FROM jobs WHERE batch = ? ORDER BY fingerprint, id",
		NUMBER(batch));
	while (sql_step(store, rows))
		vector_push(found, ((struct fingerprint){ sqlite3_column_int64(rows, 0),
		                                          sqlite3_column_int64(rows, 1) }));
}
