#include "base/clock.h"
#include "base/units.h"

#include <setjmp.h>
#include <stddef.h>
#include <time.h>

#include <cmocka.h>

#define REFUSED INT64_MIN

struct example {
	const char *text;
	int64_t value;
};

static void check(bool (*parse)(const char *, int64_t *, struct error *),
                  const struct example *examples)
{
	for (; examples->text; examples++) {
		struct error err;
		int64_t value = 0;
		if ((parse(examples->text, &value, &err) ? value : REFUSED) != examples->value)
			fail_msg("'%s' gave %s", examples->text, format_integer(value).text);
	}
}

static void sizes(void **unused)
{
	(void)unused;
	check(parse_size, (struct example[]){ { "8G", 8192 },
	                                      { "8gb", 8192 },
	                                      { "8 GiB", 8192 },
	                                      { "1.5g", 1536 },
	                                      { "512M", 512 },
	                                      { "1K", 1 },
	                                      { "0", 0 },
	                                      { "8", REFUSED },
	                                      { "", REFUSED },
	                                      { "G", REFUSED },
	                                      { "-1G", REFUSED },
	                                      { "1e3M", REFUSED },
	                                      { "0x10M", REFUSED },
	                                      { "8G2M", REFUSED },
	                                      { "1,5G", REFUSED },
	                                      { "99999999999999999999T", REFUSED },
	                                      { 0 } });
	check(parse_percent, (struct example[]){ { "25%", 250 },
	                                         { "12.5%", 125 },
	                                         { "100%", 1000 },
	                                         { "0%", REFUSED },
	                                         { "101%", REFUSED },
	                                         { 0 } });
}

static void durations(void **unused)
{
	(void)unused;
	check(parse_duration, (struct example[]){ { "0.1s", 100 },
	                                          { "30m", 30 * MINUTES },
	                                          { "2h30m", 150 * MINUTES },
	                                          { "1d", DAYS },
	                                          { "0", 0 },
	                                          { "1:00:30", HOURS + 30 * SECONDS },
	                                          { "2-01:00:00", 49 * HOURS },
	                                          { "2:01:00:00", 49 * HOURS },
	                                          { "30", REFUSED },
	                                          { "10:00", REFUSED },
	                                          { "2h30", REFUSED },
	                                          { "-1s", REFUSED },
	                                          { "1-2", REFUSED },
	                                          { "1:2:3:4:5", REFUSED },
	                                          { "", REFUSED },
	                                          { "inf", REFUSED },
	                                          { 0 } });
}

/* 2027-01-05 08:00 in a zone eight hours ahead of UTC. */
#define NOW INT64_C(1799107200000)

static bool parse_time_now(const char *text, int64_t *when, struct error *err)
{
	return parse_time(text, NOW, when, err);
}

static void times(void **unused)
{
	(void)unused;
	setenv("TZ", "CST-8", 1);
	tzset();
	assert_string_equal(format_rfc3339(NOW + 5).text, "2027-01-05T00:00:00.005Z");
	check(parse_time_now, (struct example[]){ { "now", NOW },
	                                          { "+2h", NOW + 2 * HOURS },
	                                          { "23:00", NOW + 15 * HOURS },
	                                          { "7:30", NOW + DAYS - 30 * MINUTES },
	                                          { "tomorrow 9:00", NOW + 25 * HOURS },
	                                          { "2027-01-05 08:30", NOW + 30 * MINUTES },
	                                          { "2027-01-06", NOW + 16 * HOURS },
	                                          { "2027-01-05T01:00:00.000Z", NOW + HOURS },
	                                          { "2027-01-05T00:00-01:00", NOW + HOURS },
	                                          { "25:00", REFUSED },
	                                          { "2027-02-30", REFUSED },
	                                          { "5", REFUSED },
	                                          { "soon", REFUSED },
	                                          { 0 } });
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(sizes), cmocka_unit_test(durations),
		                            cmocka_unit_test(times) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
