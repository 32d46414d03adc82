/* Any text as JOBS, as states, as a name and as GPU ids. */
#include "base/text.h"
#include "fuzz.h"
#include "model/selection.h"

static void check_ranges(struct id_ranges *ids)
{
	id_ranges_normalise(ids);
	vector_each (range, ids) {
		require(range->first >= 0 && range->first <= range->last);
		require(range == ids->items || range->first - 1 > range[-1].last);
		require(id_ranges_contain(ids, range->first) &&
		        id_ranges_contain(ids, range->last));
	}
	require(id_ranges_count(ids) >= (int64_t)ids->count);
	free(id_ranges_describe(ids));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = xstrndup((const char *)data, size);
	struct error err;
	LOCAL(selection, selection);
	bool selects = selection_add(&selection, text, &err);
	/* Or a mistake in a script's variable would mean every job. */
	require(!selects || !selection_is_empty(&selection));
	if (name_check(text, &err))
		require(selects && selection.ids.count == 0 &&
		        strings_contain(&selection.names, text));
	check_ranges(&selection.ids);
	if (selection_add_states(&selection, text, &err))
		require(selection.states > 0 && selection.states < STATE_BIT(JOB_STATES));

	cleanup_strings struct strings gpus = { 0 };
	if (gpu_ids_parse(text, &gpus, &err)) {
		require(gpus.count > 0);
		vector_each (id, &gpus)
			require(**id && !strpbrk(*id, ", \t\n"));
	}
	return 0;
}
