/* buffer.h: a growable string of bytes, kept NUL-terminated. All zero is an empty one. */
#pragma once

#include "base/alloc.h"

struct buffer {
	char *data; /* NULL until something is added; buffer_text() never is. */
	size_t length;
	size_t capacity;
};

void buffer_add(struct buffer *buffer, const char *text);
void buffer_add_bytes(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_char(struct buffer *buffer, char byte);
void buffer_repeat(struct buffer *buffer, const char *text, int times);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds the separator unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);

/* Returns space for `length` more bytes; buffer_resize() then says how many were used. */
char *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_resize(struct buffer *buffer, size_t length);

/* Drops the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);

const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));

/* Hands the text to the caller and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer) __attribute__((returns_nonnull));

void buffer_free(struct buffer *buffer);
#define cleanup_buffer CLEANUP(buffer_free)
