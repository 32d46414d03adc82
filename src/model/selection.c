#include "model/selection.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

#define SEPARATORS ", \t\r\n"
#define LONGEST_NAME 200
#define RANGES_DESCRIBED 6

DEFINE_SCHEMA(id_range, FIELD(id_range, first), FIELD(id_range, last));

DEFINE_SCHEMA(selection, FIELD_LIST(selection, ids, id_range), FIELD(selection, names),
              FIELD(selection, last), FIELD(selection, all), FIELD(selection, states),
              FIELD(selection, parent));

struct selection selection_of(int64_t id)
{
	struct selection selection = selection_new();
	id_ranges_add(&selection.ids, id, id);
	return selection;
}

/* 7, 7-12 or `last`. A date such as 2027-01-05 is a name. */
static bool is_id_word(const char *word)
{
	const char *rest = word + strspn(word, "0123456789");
	return text_equal(word, "last") ||
	       (rest > word && (!*rest || (*rest == '-' && text_is_digits(rest + 1))));
}

static bool is_name(const char *text)
{
	cleanup_strings struct strings words = { 0 };
	strings_split(&words, text, SEPARATORS);
	vector_each (word, &words)
		if (!is_id_word(*word))
			return true;
	return false;
}

static bool add_id_word(struct selection *selection, const char *word, struct error *err)
{
	if (text_equal(word, "last")) {
		selection->last = true;
		return true;
	}
	const char *dash = strchr(word, '-');
	cleanup_free char *start = xstrndup(word, strcspn(word, "-"));
	struct id_range range;
	if (!parse_integer(start, 1, INT64_MAX / 2, &range.first, err) ||
	    !parse_integer(dash ? dash + 1 : word, 1, INT64_MAX / 2, &range.last, err))
		return refuse(err, "there is no job %s; 'gslot ls' shows the ids", word);
	if (range.last < range.first)
		return refuse(err, "the range %s runs backwards; write %s-%s", word, dash + 1,
		              start);
	vector_push(&selection->ids, range);
	return true;
}

bool selection_add(struct selection *selection, const char *text, struct error *err)
{
	if (is_name(text)) {
		strings_add(&selection->names, text);
		return true;
	}
	cleanup_strings struct strings words = { 0 };
	strings_split(&words, text, SEPARATORS);
	vector_each (word, &words)
		if (!add_id_word(selection, *word, err))
			return false;
	return words.count > 0 ||
	       refuse(err, "an empty argument names no job; give an id or a name");
}

bool selection_add_states(struct selection *selection, const char *text, struct error *err)
{
	cleanup_strings struct strings words = { 0 };
	strings_split(&words, text, SEPARATORS);
	int states = 0;
	vector_each (word, &words) {
		int state = record_find_word(job_state_words, *word);
		if (state == UNKNOWN) {
			states = 0;
			break;
		}
		states |= STATE_BIT(state);
	}
	selection->states |= states;
	return states != 0 ||
	       refuse(err,
	              "'%s' is not a state; use queued, held, running, succeeded, failed or cancelled",
	              text);
}

bool selection_is_empty(const struct selection *selection)
{
	return !selection->ids.count && !selection->names.count && !selection->last &&
	       !selection->all && !selection->states && !selection->parent;
}

bool name_check(const char *name, struct error *err)
{
	if (!name[strspn(name, SEPARATORS)])
		return refuse(err, "a name cannot be empty");
	if (strlen(name) > LONGEST_NAME)
		return refuse(err, "a name can have at most %d bytes; shorten it", LONGEST_NAME);
	if (!is_name(name) || *name == '-')
		return refuse(err, "the name '%s' would be taken for %s; try 'run-%s'", name,
		              *name == '-' ? "an option" : "a job's id", name + strspn(name, "-"));
	return true;
}

void id_ranges_add(struct id_ranges *ranges, int64_t first, int64_t last)
{
	struct id_range *tail = ranges->count ? vector_last(ranges) : NULL;
	if (tail && first >= tail->first && first - 1 <= tail->last)
		tail->last = MAX(tail->last, last);
	else
		vector_push(ranges, ((struct id_range){ first, last }));
}

static int compare_ranges(const void *a, const void *b)
{
	return compare_numbers(((const struct id_range *)a)->first,
	                       ((const struct id_range *)b)->first);
}

void id_ranges_normalise(struct id_ranges *ranges)
{
	vector_sort(ranges, compare_ranges);
	struct id_ranges joined = { 0 };
	vector_each (range, ranges)
		id_ranges_add(&joined, range->first, range->last);
	vector_free(ranges);
	*ranges = joined;
}

void id_ranges_subtract(struct id_ranges *ranges, const struct id_ranges *removed)
{
	struct id_ranges left = { 0 };
	vector_each (range, ranges) {
		for (int64_t from = range->first; from <= range->last;) {
			const struct id_range *hole = id_ranges_seek(removed, from);
			int64_t to = hole ? MIN(hole->first - 1, range->last) : range->last;
			if (from <= to)
				id_ranges_add(&left, from, to);
			from = (hole ? hole->last : to) + 1;
		}
	}
	vector_free(ranges);
	*ranges = left;
}

const struct id_range *id_ranges_seek(const struct id_ranges *ranges, int64_t id)
{
	size_t low = 0, high = ranges->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (ranges->items[middle].last < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ranges->count ? &ranges->items[low] : NULL;
}

bool id_ranges_contain(const struct id_ranges *ranges, int64_t id)
{
	const struct id_range *range = id_ranges_seek(ranges, id);
	return range && range->first <= id;
}

int64_t id_ranges_count(const struct id_ranges *ranges)
{
	int64_t count = 0;
	vector_each (range, ranges)
		count += range->last - range->first + 1;
	return count;
}

char *id_ranges_describe(const struct id_ranges *ranges)
{
	struct buffer text = { 0 };
	vector_each (range, ranges) {
		buffer_separate(&text, ", ");
		if (range - ranges->items == RANGES_DESCRIBED) {
			buffer_add(&text, "...");
			break;
		}
		buffer_add(&text, format_integer(range->first).text);
		if (range->last > range->first)
			buffer_printf(&text, "-%s", format_integer(range->last).text);
	}
	return buffer_take(&text);
}
