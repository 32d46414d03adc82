#include "intake/remarks.h"

#include "base/buffer.h"
#include "base/number.h"
#include "base/text.h"
#include "model/selection.h"

#include <string.h>

#define MOST_ADVICE 30

static struct remark *find_remark(const struct remarks *remarks, const char *text)
{
	vector_each (remark, remarks)
		if (text_equal(remark->text, text))
			return remark;
	return NULL;
}

void remarks_add(struct remarks *remarks, enum remark_kind kind, int line, const char *format, ...)
{
	if (remarks->problems >= MOST_PROBLEMS)
		return;
	va_list args;
	va_start(args, format);
	cleanup_free char *text = strchr(format, '%') ? xvasprintf(format, args) : xstrdup(format);
	va_end(args);

	struct remark *remark = find_remark(remarks, text);
	if (!remark && kind != REMARK_PROBLEM && remarks->count >= MOST_ADVICE)
		return;
	if (!remark) {
		remark = vector_add(remarks);
		*remark = (struct remark){ kind, take_text(&text) };
	}
	bool repeated = kind == REMARK_PROBLEM
	                        ? ints_contain(&remark->lines, line)
	                        : remark->lines.count && *vector_last(&remark->lines) == line;
	if (repeated)
		return;
	vector_push(&remark->lines, line);
	remarks->problems += kind == REMARK_PROBLEM;
}

struct located {
	int line;
	const struct remark *remark;
};

static int compare_located(const void *a, const void *b)
{
	const struct located *first = a, *second = b;
	int order = compare_numbers(first->line, second->line);
	return order ? order : compare_numbers(first->remark - second->remark, 0);
}

static void describe_problems(const struct remarks *remarks, const char *source,
                              struct strings *sentences)
{
	cleanup_vector VECTOR(struct located) problems = { 0 };
	vector_each (remark, remarks)
		if (remark->kind == REMARK_PROBLEM)
			vector_each (line, &remark->lines)
				vector_push(&problems, ((struct located){ *line, remark }));
	vector_sort(&problems, compare_located);
	vector_each (problem, &problems) {
		const char *text = problem->remark->text;
		if (source && problem->line)
			strings_printf(sentences, "%s:%d: %s", source, problem->line, text);
		else if (source)
			strings_printf(sentences, "%s: %s", source, text);
		else
			strings_add(sentences, text);
	}
	if (remarks->problems >= MOST_PROBLEMS)
		strings_printf(sentences, "stopped reading after %d problems", MOST_PROBLEMS);
}

static char *describe_advice(const struct remark *remark, const char *source)
{
	struct buffer sentence = { 0 };
	if (remark->kind == REMARK_WARNING)
		buffer_add(&sentence, "warning: ");
	cleanup_vector struct id_ranges lines = { 0 };
	vector_each (line, &remark->lines)
		if (*line && source)
			id_ranges_add(&lines, *line, *line);
	id_ranges_normalise(&lines);
	cleanup_free char *where = id_ranges_describe(&lines);
	if (lines.count)
		buffer_printf(&sentence, "line%s %s: ", text_plural(id_ranges_count(&lines)),
		              where);
	buffer_add(&sentence, remark->text);
	return buffer_take(&sentence);
}

void remarks_describe(const struct remarks *remarks, const char *source, struct strings *sentences)
{
	describe_problems(remarks, source, sentences);
	enum remark_kind least = remarks->problems ? REMARK_WARNING : REMARK_NOTE;
	vector_each (remark, remarks)
		if (remark->kind != REMARK_PROBLEM && remark->kind >= least)
			vector_push(sentences, describe_advice(remark, source));
}

void remarks_free(struct remarks *remarks)
{
	vector_each (remark, remarks) {
		free(remark->text);
		vector_free(&remark->lines);
	}
	vector_free(remarks);
	remarks->problems = 0;
}
