#include "base/textfile.h"

#include "base/fs.h"
#include "base/text.h"
#include "base/utf8.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static uint32_t unit_at(const struct buffer *bytes, size_t at, bool big_endian)
{
	uint32_t first = (unsigned char)bytes->data[at],
		 second = (unsigned char)bytes->data[at + 1];
	return big_endian ? first << 8 | second : second << 8 | first;
}

static void decode_utf16(struct buffer *bytes, bool big_endian)
{
	struct buffer text = { 0 };
	for (size_t at = 0; at + 1 < bytes->length; at += 2) {
		uint32_t code = unit_at(bytes, at, big_endian);
		uint32_t next = at + 3 < bytes->length ? unit_at(bytes, at + 2, big_endian) : 0;
		if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
			at += 2;
		}
		utf8_add(&text, code);
	}
	buffer_free(bytes);
	*bytes = text;
}

static void unify_line_ends(struct buffer *text)
{
	bool has_line_feed = memchr(text->data, '\n', text->length);
	size_t kept = 0;
	for (size_t at = 0; at < text->length; at++) {
		if (text->data[at] == '\r' && !has_line_feed)
			text->data[at] = '\n';
		bool line_ends = text->data[at] == '\n';
		while (line_ends && kept > 0 && text->data[kept - 1] == '\r')
			kept--;
		text->data[kept++] = text->data[at];
	}
	buffer_resize(text, kept);
}

bool textfile_normalise(struct buffer *bytes)
{
	bool big_endian = text_starts(buffer_text(bytes), "\xfe\xff");
	if (big_endian || text_starts(buffer_text(bytes), "\xff\xfe"))
		decode_utf16(bytes, big_endian);
	while (text_starts(buffer_text(bytes), BYTE_ORDER_MARK))
		buffer_consume(bytes, strlen(BYTE_ORDER_MARK));
	if (strlen(buffer_text(bytes)) != bytes->length)
		return false;
	if (strchr(buffer_text(bytes), '\r'))
		unify_line_ends(bytes);
	return true;
}

bool textfile_read(const char *path, size_t limit, struct buffer *text, struct error *err)
{
	if (!fs_read(path, limit, text, err))
		return false;
	return textfile_normalise(text) ||
	       refuse(err, "%s is not a text file; save it as plain text in UTF-8", path);
}
