#include "tui/roster.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

#define FIRST_DEPTH 40
#define MOST_WAITING 600
#define MOST_ENDED 200
#define REST_PER_JOB 8 /* Between routine refreshes, so that a long roster costs no more. */
#define LOOK_AHEAD 20
#define RETRY_INTERVAL (5 * SECONDS) /* For a daemon that will not start. */

struct roster roster_new(void)
{
	return (struct roster){ overview_new(), .waiting_depth = FIRST_DEPTH,
		                .ended_depth = FIRST_DEPTH / 2 };
}

void roster_free(struct roster *roster)
{
	fetch_abandon(roster->fetch);
	overview_clear(&roster->overview);
	free(roster->problem);
	buffer_free(&roster->filter);
	vector_free(&roster->rows);
}

static bool mentions(const struct job *job, const char *word)
{
	const char *texts[] = { job_state_words[job->state], job->spec.name, job->batch,
		                job->spec.command };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i] && strcasestr(texts[i], word))
			return true;
	vector_each (param, &job->spec.params) {
		cleanup_free char *pair = xasprintf("%s=%s", param->name, param->value);
		if (strcasestr(pair, word))
			return true;
	}
	return text_equal(format_integer(job->id).text, word);
}

static void add_rows(struct roster *roster, const struct jobs *jobs, const struct strings *words)
{
	vector_each (job, jobs) {
		bool passes = true;
		vector_each (word, words)
			passes = passes && mentions(job, *word);
		if (!passes)
			continue;
		if (job->id == roster->chosen)
			roster->cursor = (int)roster->rows.count;
		vector_push(&roster->rows, job);
	}
}

static void place_cursor(struct roster *roster, int64_t row)
{
	roster->cursor = (int)MAX(MIN(row, (int64_t)roster->rows.count - 1), 0);
}

static void list_rows(struct roster *roster)
{
	cleanup_strings struct strings words = { 0 };
	strings_split(&words, buffer_text(&roster->filter), " ");
	roster->rows.count = 0;
	add_rows(roster, &roster->overview.running, &words);
	add_rows(roster, &roster->overview.waiting, &words);
	add_rows(roster, &roster->overview.ended, &words);
	place_cursor(roster, roster->cursor);
}

static bool take_answer(struct roster *roster, int64_t patience)
{
	if (!fetch_await(roster->fetch, roster->problem ? 0 : patience)) {
		if (!roster->problem && clock_boot() - roster->asked_at >= KEY_PATIENCE)
			roster->problem = xstrdup("The daemon has not answered yet.");
		return false;
	}
	struct error err;
	roster->has_answer = fetch_take(roster->fetch, &roster->overview, &err);
	roster->fetch = NULL;
	replace_text(&roster->problem, roster->has_answer ? NULL : xstrdup(err.message));
	list_rows(roster);
	return true;
}

void roster_refresh(struct roster *roster, int64_t patience)
{
	if (roster->fetch && !take_answer(roster, patience))
		return;
	if (roster->problem && clock_boot() - roster->asked_at < RETRY_INTERVAL)
		return;
	bool searching = roster->filter.length > 0;
	struct overview_query query = {
		.most_waiting = searching ? MOST_WAITING : roster->waiting_depth,
		.most_ended = searching ? MOST_ENDED : roster->ended_depth,
	};
	struct error err;
	roster->asked_at = clock_boot();
	roster->fetch = fetch_start(&query, &err);
	if (roster->fetch)
		take_answer(roster, patience);
	else
		replace_text(&roster->problem, xstrdup(err.message));
}

bool roster_is_due(const struct roster *roster)
{
	const struct overview *overview = &roster->overview;
	int64_t listed = (int64_t)(overview->waiting.count + overview->ended.count);
	return roster->fetch || clock_boot() - roster->asked_at >= listed * REST_PER_JOB;
}

void roster_filter(struct roster *roster)
{
	roster->cursor = 0;
	roster->chosen = 0;
	if (roster->filter.length <= 1)
		roster_refresh(roster, KEY_PATIENCE);
	else
		list_rows(roster);
}

/* Whether more is wanted of a list of `count` jobs that ends at `end` among the rows. */
static bool deepen(int *depth, int most, size_t count, size_t end, int cursor)
{
	if ((int)count < *depth || *depth == most || abs((int)end - cursor) > LOOK_AHEAD)
		return false;
	*depth = MIN(*depth * 2, most);
	return true;
}

void roster_move(struct roster *roster, int rows)
{
	place_cursor(roster, (int64_t)roster->cursor + rows);
	const struct job *job = roster_job(roster);
	roster->chosen = job ? job->id : 0;
	if (!job || rows <= 0 || roster->filter.length > 0)
		return;
	const struct overview *overview = &roster->overview;
	size_t unfinished = overview->running.count + overview->waiting.count;
	if (job_has_ended(job) ? deepen(&roster->ended_depth, MOST_ENDED, overview->ended.count,
	                                roster->rows.count, roster->cursor)
	                       : deepen(&roster->waiting_depth, MOST_WAITING,
	                                overview->waiting.count, unfinished, roster->cursor))
		roster_refresh(roster, KEY_PATIENCE);
}

const struct job *roster_job(const struct roster *roster)
{
	return roster->rows.count > 0 && !roster->problem ? roster->rows.items[roster->cursor]
	                                                  : NULL;
}

int64_t roster_unfetched(const struct roster *roster)
{
	const struct overview *overview = &roster->overview;
	size_t fetched = overview->running.count + overview->waiting.count + overview->ended.count;
	return counts_sum(&overview->counts, STATES_ALL) - (int64_t)fetched;
}
