#include "base/number.h"
#include "base/utf8.h"
#include "logs/screen.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static char *render(const char *bytes, size_t length, size_t piece)
{
	cleanup_screen struct screen screen = { 0 };
	for (size_t at = 0; at < length; at += piece)
		screen_feed(&screen, bytes + at, MIN(piece, length - at));
	screen_finish(&screen);
	return buffer_take(&screen.done);
}

static void expect(const char *output, const char *shown)
{
	for (size_t piece = 1; piece <= strlen(output) + 1; piece++) {
		cleanup_free char *text = render(output, strlen(output), piece);
		assert_string_equal(text, shown);
	}
}

static void keeps_plain_text(void **state)
{
	(void)state;
	expect("", "");
	expect("\n", "\n");
	expect("a\n\n\tb  \n损失\t0.1", "a\n\n\tb  \n损失\t0.1\n");
	expect("a\r\nb\r\n", "a\nb\n");
}

static void collapses_redraws(void **state)
{
	(void)state;
	expect("\r10%\r50%\r100%\nnext\n", "100%\nnext\n");
	expect("a long bar\rdone\r", "done\n");
	expect("1/3 ██\b\b\b\b\b\b2/3\b\n", "2/3\n");
	expect("working\r\033[K\n", "\n");
	expect("old\033[2K\033[1Gnew\n", "new\n");
}

static void collapses_nested_bars(void **state)
{
	(void)state;
	expect("start\n\repoch 0\n\rstep 1\033[A\n\rstep 2\033[A\repoch 1\n\rstep 3\033[A",
	       "start\nepoch 1\nstep 3\n");
	expect("\033[99Atop\n", "top\n");
}

static void drops_controls(void **state)
{
	(void)state;
	expect("\033[1;31mred\033[0m\033[2J\033[?1049h\033c\033(0\a\016.\n", "red.\n");
	expect("\033]0;title\aa\033]52;c;eA==\033\\b\033Pq\033\\c\n", "abc\n");
	expect("\033]0;never ended\nnext\n", "\nnext\n");
	expect("\x9b"
	       "2J\xc2\x9b\n",
	       "\xef\xbf\xbd"
	       "2J\\u009b\n");
}

static void a_pause_releases_only_finished_lines(void **state)
{
	(void)state;
	cleanup_screen struct screen screen = { 0 };
	cleanup_buffer struct buffer live = { 0 };
	screen_feed(&screen, "one\n\r5%", 7);
	screen_settle(&screen, true);
	screen_peek(&screen, &live);
	assert_string_equal(screen.done.data, "one\n");
	assert_string_equal(live.data, "5%\n");
}

static void a_pause_amid_a_redraw_leaves_no_stale_bar(void **state)
{
	(void)state;
	cleanup_screen struct screen screen = { 0 };
	const char *first = "epoch 0\nstep 1\033[A\nstep 2", *second = "\033[A\repoch 1";
	screen_feed(&screen, first, strlen(first));
	screen_settle(&screen, false);
	screen_feed(&screen, second, strlen(second));
	screen_finish(&screen);
	assert_string_equal(screen.done.data, "epoch 1\nstep 2\n");
}

static void an_endless_line_is_passed_on_whole(void **state)
{
	(void)state;
	cleanup_buffer struct buffer line = { 0 };
	buffer_repeat(&line, "损", 1 << 20);
	buffer_add(&line, "\n");
	cleanup_free char *text = render(line.data, line.length, 65536);
	assert_int_equal(strcmp(text, line.data), 0);
}

static void any_bytes_come_out_safe(void **state)
{
	(void)state;
	static const char alphabet[] = "\033\033[[]P\\AKD19;\r\n\b\a\0\177x\xc2\x9b\xe2\x80\xa8";
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		char bytes[64];
		for (size_t i = 0; i < sizeof bytes; i++) {
			seed = seed * 6364136223846793005u + 1442695040888963407u;
			bytes[i] = alphabet[(seed >> 33) % (sizeof alphabet - 1)];
		}
		cleanup_free char *text = render(bytes, sizeof bytes, 7);
		char *rest = text;
		for (const char *line; (line = strsep(&rest, "\n"));) {
			cleanup_free char *printable = utf8_printable(line);
			assert_string_equal(line, printable);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_plain_text),
		cmocka_unit_test(collapses_redraws),
		cmocka_unit_test(collapses_nested_bars),
		cmocka_unit_test(drops_controls),
		cmocka_unit_test(a_pause_releases_only_finished_lines),
		cmocka_unit_test(a_pause_amid_a_redraw_leaves_no_stale_bar),
		cmocka_unit_test(an_endless_line_is_passed_on_whole),
		cmocka_unit_test(any_bytes_come_out_safe),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
