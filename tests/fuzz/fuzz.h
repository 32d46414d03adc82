/* fuzz.h: what every fuzz target needs. */
#pragma once

#include "base/record.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
	if (!holds)
		abort();
}

/* Whatever was read must come back the same from being stored. */
static inline void require_round_trip(const struct schema *schema, const void *record)
{
	struct error err;
	cleanup_buffer struct buffer first = { 0 }, second = { 0 };
	cleanup_free void *again = xmalloc(schema->size);
	record_init(schema, again);
	record_write(schema, record, &first);
	require(record_read_strictly(schema, again, first.data, first.length, &err));
	record_write(schema, again, &second);
	record_clear(schema, again);
	require(strcmp(first.data, second.data) == 0);
}
