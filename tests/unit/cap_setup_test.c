#include "base/env.h"
#include "runner/cap_setup.h"

#include <setjmp.h>

#include <cmocka.h>

static void expect_stripped(const char *preload, const char *left)
{
	cleanup_strings struct strings env = { 0 };
	env_set(&env, "LD_PRELOAD", preload);
	env_set(&env, "GSLOT_CAP_MIB", "1000");
	env_set(&env, "GSLOT_CAP_COUNTERS", "/state/7.cap");
	cap_strip(&env);
	assert_int_equal(env.count, left ? 1 : 0);
	if (left)
		assert_string_equal(env_get(&env, "LD_PRELOAD"), left);
}

static void strips_only_the_cap(void **state)
{
	(void)state;
	expect_stripped("/state/gslot-cap-12ab.so", NULL);
	expect_stripped("a.so /state/gslot-cap-12ab.so:b.so", "a.so:b.so");
	expect_stripped("/gslot-cap-notes/a.so", "/gslot-cap-notes/a.so");
	expect_stripped("a.so b.so", "a.so b.so");
}

static void failure_leaves_the_environment_alone(void **state)
{
	(void)state;
	cleanup_strings struct strings env = { 0 };
	struct error err;
	assert_false(cap_setup("/dev/null/state", "/dev/null/counters", 1000, &env, &err));
	assert_int_equal(err.code, ENOTDIR);
	assert_int_equal(env.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strips_only_the_cap),
		cmocka_unit_test(failure_leaves_the_environment_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
