#include "base/utf8.h"

#define REPLACEMENT 0xfffd

struct span {
	uint32_t first, last;
};

/* Unicode's blocks of combining marks and joiners, and of East Asian wide forms and emoji. */
static const struct span zero_width[] = {
	{ 0x0300, 0x036f }, { 0x1160, 0x11ff }, { 0x1ab0, 0x1aff },   { 0x1dc0, 0x1dff },
	{ 0x200b, 0x200f }, { 0x20d0, 0x20ff }, { 0x3099, 0x309a },   { 0xfe00, 0xfe0f },
	{ 0xfe20, 0xfe2f }, { 0xfeff, 0xfeff }, { 0xe0100, 0xe01ef },
};
static const struct span double_width[] = {
	{ 0x1100, 0x115f },   { 0x231a, 0x231b },   { 0x23f0, 0x23f0 },   { 0x23f3, 0x23f3 },
	{ 0x26a1, 0x26a1 },   { 0x2705, 0x2705 },   { 0x2728, 0x2728 },   { 0x274c, 0x274c },
	{ 0x2753, 0x2757 },   { 0x2b50, 0x2b50 },   { 0x2e80, 0x303e },   { 0x3041, 0xa4cf },
	{ 0xac00, 0xd7a3 },   { 0xf900, 0xfaff },   { 0xfe10, 0xfe19 },   { 0xfe30, 0xfe6f },
	{ 0xff01, 0xff60 },   { 0xffe0, 0xffe6 },   { 0x1f300, 0x1f64f }, { 0x1f680, 0x1f6ff },
	{ 0x1f7e0, 0x1f7eb }, { 0x1f900, 0x1faff }, { 0x20000, 0x3fffd },
};
static const struct span unprintable[] = {
	{ 0x00, 0x1f }, { 0x7f, 0x9f }, { 0x2028, 0x202e }, { 0x2066, 0x2069 }
};

static bool within(uint32_t code, const struct span *spans, size_t count)
{
	for (size_t i = 0; i < count && code >= spans[i].first; i++)
		if (code <= spans[i].last)
			return true;
	return false;
}

uint32_t utf8_next(const char **cursor)
{
	static const uint32_t least_for_tail[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*cursor)++;
	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return UTF8_INVALID;
	int tail = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & (0x3fu >> tail);
	for (int i = 1; i <= tail; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UTF8_INVALID;
		code = code << 6 | (bytes[i] & 0x3fu);
	}
	if (code < least_for_tail[tail] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return UTF8_INVALID;
	*cursor += tail;
	return code;
}

void utf8_add(struct buffer *out, uint32_t code)
{
	static const uint32_t lead_for_tail[] = { 0, 0xc0, 0xe0, 0xf0 };
	int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	buffer_add_char(out, (char)(lead_for_tail[tail] | code >> 6 * tail));
	while (tail-- > 0)
		buffer_add_char(out, (char)(0x80 | (code >> 6 * tail & 0x3f)));
}

bool utf8_is_valid(const char *text)
{
	while (*text) {
		if ((unsigned char)*text < 0x80)
			text++;
		else if (utf8_next(&text) == UTF8_INVALID)
			return false;
	}
	return true;
}

static uint32_t next_repaired(const char **cursor)
{
	uint32_t code = utf8_next(cursor);
	return code == UTF8_INVALID ? REPLACEMENT : code;
}

char *utf8_repair(const char *text)
{
	struct buffer out = { 0 };
	while (*text)
		utf8_add(&out, next_repaired(&text));
	return buffer_take(&out);
}

bool utf8_code_is_printable(uint32_t code)
{
	return code != UTF8_INVALID && !within(code, unprintable, COUNT_OF(unprintable));
}

char *utf8_printable(const char *text)
{
	struct buffer out = { 0 };
	while (*text) {
		uint32_t code = next_repaired(&text);
		if (utf8_code_is_printable(code))
			utf8_add(&out, code);
		else if (code == '\n' || code == '\t')
			buffer_add(&out, code == '\n' ? "\\n" : "\\t");
		else
			buffer_printf(&out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
	}
	return buffer_take(&out);
}

int utf8_code_width(uint32_t code)
{
	if (within(code, zero_width, COUNT_OF(zero_width)))
		return 0;
	return within(code, double_width, COUNT_OF(double_width)) ? 2 : 1;
}

int utf8_width(const char *text)
{
	int width = 0;
	while (*text)
		width += utf8_code_width(utf8_next(&text));
	return width;
}

size_t utf8_fit(const char *text, int columns)
{
	const char *end = text;
	for (const char *next = text; *next; end = next)
		if ((columns -= utf8_code_width(utf8_next(&next))) < 0)
			break;
	return (size_t)(end - text);
}
