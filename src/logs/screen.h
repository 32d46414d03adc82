/*
 * screen.h: turns a program's output into the lines that a person would have been left looking at.
 *
 * A carriage return, a backspace or a move up the screen redraws what was there, as progress bars
 * do. Every other control is dropped, so the text is safe to print. Tabs stay.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

enum screen_mode {
	SCREEN_TEXT,
	SCREEN_ESCAPE,   /* After ESC. */
	SCREEN_SEQUENCE, /* After ESC [. */
	SCREEN_STRING,   /* In a title, a link or the like. */
};

/* All zero is an empty one. Its memory does not grow with the output, if `done` is emptied. */
struct screen {
	struct buffer done; /* Text that can no longer change, for the caller to take. */

	VECTOR(struct buffer) rows;
	size_t cursor;  /* The row being written. */
	bool returned;  /* The next text replaces the row. */
	size_t backed;  /* The next text replaces this many characters. */
	size_t climb;   /* The most rows that it has gone up in a row. */
	size_t climbed; /* Since it last went down. */
	enum screen_mode mode;
	size_t argument; /* Of the escape sequence. */
};

/* The bytes may be cut anywhere. */
void screen_feed(struct screen *screen, const char *bytes, size_t length);

/*
 * Counts the rows above the cursor as done, for when no more has been written yet. Unless the
 * writer is `at_rest` it may be amid a redraw, so as many rows stay as it has been seen to go up.
 */
void screen_settle(struct screen *screen, bool at_rest);

/* Counts every row as done, for when the output has ended. */
void screen_finish(struct screen *screen);

/* Adds the rows that may still change, each with a line end. */
void screen_peek(const struct screen *screen, struct buffer *out);

void screen_free(struct screen *screen);
#define cleanup_screen CLEANUP(screen_free)
