/* utf8.h: UTF-8 whatever the locale, since servers often have none installed. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

/* Reads one character and moves past it. A stray byte gives UTF8_INVALID. */
uint32_t utf8_next(const char **cursor);

void utf8_add(struct buffer *out, uint32_t code);
bool utf8_is_valid(const char *text);

/* A copy with U+FFFD for each stray byte. */
char *utf8_repair(const char *text);

/*
 * A copy that is safe to print on one line of a terminal: control characters, and those that
 * reorder text, are spelled out (\n, \x1b), and stray bytes become U+FFFD.
 */
char *utf8_printable(const char *text);

/* Whether utf8_printable() leaves the character as it is. */
bool utf8_code_is_printable(uint32_t code);

/* Terminal columns taken by a character, or by printable text. */
int utf8_code_width(uint32_t code);
int utf8_width(const char *text);

/* How many of the text's first bytes fit in `columns`. */
size_t utf8_fit(const char *text, int columns);
