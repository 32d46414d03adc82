/* Any text as a number, size, percentage, duration and time. */
#include "base/clock.h"
#include "base/units.h"
#include "fuzz.h"

#define NOW INT64_C(1800000000000)

/* What gslot prints can be given back to it, and means about the same. */
static void require_near(int64_t value, int64_t again, int64_t step)
{
	require(llabs(value - again) <= value / 10 + step);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = xstrndup((const char *)data, size);
	struct error err;
	int64_t value, again;
	if (parse_integer(text, -1000, INT64_MAX, &value, &err))
		require(value >= -1000 &&
		        parse_integer(format_integer(value).text, value, value, &again, &err));
	if (parse_percent(text, &value, &err))
		require(value > 0 && value <= 1000);
	if (parse_size(text, &value, &err)) {
		require(value >= 0);
		if (parse_size(format_size(value).text, &again, &err))
			require_near(value, again, 1);
	}
	if (parse_duration(text, &value, &err)) {
		require(value >= 0 && value < NEVER - NOW);
		if (parse_duration(format_duration(value).text, &again, &err))
			require_near(value, again, SECONDS);
	}
	if (parse_time(text, NOW, &value, &err) &&
	    parse_time(format_rfc3339(value).text, NOW, &again, &err))
		require(value / SECONDS == again / SECONDS);
	return 0;
}
