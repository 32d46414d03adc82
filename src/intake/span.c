#include "intake/span.h"

#include "base/alloc.h"

#include <ctype.h>

bool span_holds(struct span span, const char *text)
{
	return span.length && memmem(span.text, span.length, text, strlen(text));
}

char *span_copy(struct span span)
{
	return xstrndup(span.text, span.length);
}

bool span_among(struct span span, const char *words)
{
	for (const char *at = words; span.length && (at = strchr(at, *span.text)); at++) {
		if (at > words && at[-1] != ' ')
			continue;
		size_t same = 0;
		while (same < span.length && at[same] == span.text[same] && at[same] != ' ')
			same++;
		if (same == span.length && (at[same] == ' ' || !at[same]))
			return true;
	}
	return false;
}

bool word_among(const char *word, const char *words)
{
	return span_among(span_of(word), words);
}

size_t name_length(const char *text)
{
	if (isdigit((unsigned char)*text))
		return 0;
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}
