/* remarks.h: what the reader of a submission has to tell the user. All zero is none. */
#pragma once

#include "base/strings.h"

enum remark_kind {
	REMARK_NOTE,
	REMARK_WARNING,
	REMARK_PROBLEM, /* Nothing may be queued. */
};

#define MOST_PROBLEMS 1000

/* One text, with every line that it was said of. */
struct remark {
	enum remark_kind kind;
	char *text;
	struct ints lines;
};

struct remarks {
	VECTOR(struct remark);
	int problems; /* Their lines, added up. */
};

/* Line 0 is the whole. Past a few dozen texts, only problems are kept. */
void remarks_add(struct remarks *remarks, enum remark_kind kind, int line, const char *format, ...)
	PRINTF_LIKE(4, 5);

/*
 * Adds sentences for people: each problem as "SOURCE:LINE: ...", the warnings, and the notes if
 * there is no problem. Without a source, no lines are named.
 */
void remarks_describe(const struct remarks *remarks, const char *source, struct strings *sentences);

void remarks_free(struct remarks *remarks);
