/* textfile.h: text files as people save them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Turns a file's bytes into plain lines: UTF-16 becomes UTF-8, a byte-order mark goes, and CRLF
 * (or CR, in a file with no LF) becomes LF. Other encodings stay byte for byte.
 * Returns false for a file that is not text.
 */
bool textfile_normalise(struct buffer *bytes);

/* Reads and normalises. Fails as fs_read() does, and refuses a file that is not text. */
bool textfile_read(const char *path, size_t limit, struct buffer *text, struct error *err);
