/* text.h: questions about strings, and quoting for the shell. */
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

/* Either may be NULL. */
bool text_equal(const char *a, const char *b);

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
bool text_is_digits(const char *text);

/* Cuts white space from the end in place, and returns where the text starts. */
char *text_trim(char *text);

/* "" for one, else "s". */
const char *text_plural(int64_t count);

/* Adds `word` so that a POSIX shell reads it back as that one word, with quotes only if needed. */
void text_add_quoted(struct buffer *out, const char *word);

/* The words as a command line. */
char *text_quote_all(const struct strings *words);

/* The candidate that `typed` is most likely a slip for, or NULL. */
const char *text_closest(const char *typed, const struct strings *candidates);

/* FNV-1a, which is part of stored formats. Continue a hash by passing it back in. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);

/* Includes the terminator, so that ("a", "bc") and ("ab", "c") differ. NULL counts as "". */
uint64_t hash_text(uint64_t hash, const char *text);
