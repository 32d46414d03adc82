/* The schedulers' output as recorded in tests/cluster/samples, and what gslot makes of it. */
#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "cluster/outcome.h"
#include "sched/pace.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static char *sample(const char *name)
{
	struct error err;
	struct buffer text = { 0 };
	cleanup_free char *path = xasprintf("cluster/samples/%s.txt", name);
	assert_true(fs_read(path, 1 << 20, &text, &err));
	return buffer_take(&text);
}

/* What a transcript shows after the last command line that begins like this. */
static char *answer_to(const char *name, const char *command)
{
	cleanup_free char *text = sample(name);
	cleanup_free char *prompt = xasprintf("$ %s", command);
	const char *start = "";
	for (const char *at = text; (at = strstr(at, prompt)); at++)
		start = strchr(at, '\n') + 1;
	assert_non_null(strstr(start, "[exit"));
	return xstrndup(start, (size_t)(strstr(start, "[exit") - start));
}

static struct sighting sighted(const struct dialect *dialect, const char *text, int64_t number)
{
	cleanup_vector struct sightings sightings = { 0 };
	dialect->read_status(text, &sightings);
	vector_each (sighting, &sightings)
		if (sighting->number == number)
			return *sighting;
	return (struct sighting){ .fate = FATE_FORGOTTEN };
}

static void expect_end(const struct dialect *dialect, const char *text, int64_t number,
                       enum fate fate, int exit_code, int signal)
{
	struct sighting sighting = sighted(dialect, text, number);
	assert_int_equal(sighting.fate, fate);
	assert_int_equal(sighting.exit_code, exit_code);
	assert_int_equal(sighting.signal, signal);
}

/* The recordings part their columns with bars, and gslot's query with spaces. */
static char *squeue_answer(const char *name, const char *command)
{
	char *text = answer_to(name, command);
	for (char *bar = text; (bar = strchr(bar, '|'));)
		*bar = ' ';
	return text;
}

static void reads_slurm(void **state)
{
	(void)state;
	cleanup_free char *text = squeue_answer("slurm/states", "squeue -h -t all -j 13,");
	expect_end(&slurm_dialect, text, 13, FATE_CANCELLED, UNKNOWN, 15);
	expect_end(&slurm_dialect, text, 16, FATE_FINISHED, 3, 0);
	expect_end(&slurm_dialect, text, 18, FATE_FINISHED, UNKNOWN, 9);
	expect_end(&slurm_dialect, text, 19, FATE_FINISHED, UNKNOWN, 53);
	expect_end(&slurm_dialect, text, 17, FATE_PENDING, UNKNOWN, 0);
	cleanup_free char *limits = squeue_answer("slurm/limits", "squeue");
	expect_end(&slurm_dialect, limits, 2, FATE_TIMEOUT, 9, 0);

	const char *newer =
		"CLUSTER: big\n5 FAILED 3:0 NonZeroExitCode\n6 OUT_OF_MEMORY 0:125 None\n"
		"7 EXPEDITING 0:0 None\n8_1 PENDING 0:0 None\n"
		"9   PENDING   0:0   ReqNodeNotAvail, Reserved for maintenance   \n";
	expect_end(&slurm_dialect, newer, 5, FATE_FINISHED, 3, 0);
	assert_int_equal(sighted(&slurm_dialect, newer, 6).fate, FATE_OUT_OF_MEMORY);
	assert_int_equal(sighted(&slurm_dialect, newer, 7).fate, FATE_ACTIVE);
	assert_int_equal(sighted(&slurm_dialect, newer, 8).fate, FATE_FORGOTTEN);
	struct sighting waiting = sighted(&slurm_dialect, newer, 9);
	assert_string_equal(waiting.words, "ReqNodeNotAvail, Reserved for maintenance");
}

static void reads_torque(void **state)
{
	(void)state;
	cleanup_free char *running = sample("torque/qstat-f");
	cleanup_free char *finished = sample("torque/qstat-f-finished");
	cleanup_free char *text = answer_to("torque/states", "qstat -f -1");
	expect_end(&torque_dialect, running, 6, FATE_ACTIVE, UNKNOWN, 0);
	expect_end(&torque_dialect, finished, 8, FATE_FINISHED, 3, 0);
	expect_end(&torque_dialect, text, 0, FATE_TIMEOUT, UNKNOWN, 0);
	expect_end(&torque_dialect, text, 6, FATE_CANCELLED, UNKNOWN, 15);
	expect_end(&torque_dialect, text, 9, FATE_CANCELLED, UNKNOWN, 0);
	expect_end(&torque_dialect, text, 10, FATE_FINISHED, 137, 0);
}

static void reads_pbs_pro(void **state)
{
	(void)state;
	cleanup_free char *running = sample("openpbs/qstat-f");
	cleanup_free char *finished = sample("openpbs/qstat-x-f-finished");
	cleanup_free char *text = answer_to("openpbs/states", "qstat -x -f -w");
	expect_end(&pbspro_dialect, running, 32, FATE_ACTIVE, UNKNOWN, 0);
	expect_end(&pbspro_dialect, finished, 34, FATE_FINISHED, 3, 0);
	expect_end(&pbspro_dialect, text, 29, FATE_TIMEOUT, UNKNOWN, 0);
	expect_end(&pbspro_dialect, text, 32, FATE_CANCELLED, UNKNOWN, 15);
	expect_end(&pbspro_dialect, text, 35, FATE_CANCELLED, UNKNOWN, 0);

	cleanup_free char *comment = answer_to("openpbs/states", "qstat -f 37.head");
	cleanup_free char *queued = xasprintf("Job Id: 37.head\n    job_state = Q\n%s", comment);
	struct sighting waiting = sighted(&pbspro_dialect, queued, 37);
	assert_string_equal(
		waiting.words,
		"Can Never Run: Insufficient amount of resource: ngpus (R: 8 A: 2 T: 2)");
}

static void sorts_refusals(void **state)
{
	(void)state;
	static const struct {
		const struct dialect *dialect;
		const char *sample, *command;
		enum setback setback;
	} cases[] = {
		{ &slurm_dialect, "slurm/errors", "sbatch --parsable -H -p nosuch", SETBACK_FINAL },
		{ &slurm_dialect, "slurm/errors", "sbatch --parsable -H -p short", SETBACK_FINAL },
		{ &slurm_dialect, "slurm/errors", "sbatch --parsable --gres=gpu:3", SETBACK_FINAL },
		{ &slurm_dialect, "slurm/errors", "sbatch --parsable --wrap", SETBACK_UNSURE },
		{ &torque_dialect, "torque/errors", "qsub -l nodes=1:gpus=8", SETBACK_FINAL },
		{ &torque_dialect, "torque/errors", "qsub -h -N 'a b'", SETBACK_FINAL },
		{ &torque_dialect, "torque/errors", "qsub -h -q small -l", SETBACK_FINAL },
		{ &torque_dialect, "torque/errors", "qsub -h -q small t.sh", SETBACK_FULL },
		{ &pbspro_dialect, "openpbs/errors", "qsub -h -q small -l", SETBACK_FINAL },
		{ &pbspro_dialect, "openpbs/errors", "qsub -h -q small t.sh", SETBACK_FULL },
		{ &pbspro_dialect, "openpbs/errors", "qsub -f t.sh", SETBACK_UNSURE },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		cleanup_free char *text = answer_to(cases[i].sample, cases[i].command);
		assert_non_null(strstr(text, "[stderr]"));
		assert_int_equal(phrase_meaning(cases[i].dialect->setbacks, text),
		                 cases[i].setback);
	}
#define POLICY                                                                                     \
	"\nJob violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
	const struct phrase *slurm = slurm_dialect.setbacks;
	assert_int_equal(phrase_meaning(slurm, "QOSMaxSubmitJobPerUserLimit" POLICY), SETBACK_FULL);
	assert_int_equal(phrase_meaning(slurm, "QOSMaxWallDurationPerJobLimit" POLICY),
	                 SETBACK_FINAL);
	assert_int_equal(phrase_meaning(slurm, "Socket timed out on send/recv"), SETBACK_UNSURE);
}

static void expect_id(const char *text, const char *expected)
{
	cleanup_free char *id = cluster_id_read(text);
	assert_true(text_equal(id, expected));
}

static void finds_ids_and_versions(void **state)
{
	(void)state;
	expect_id("13;big\n", "13");
	expect_id("Welcome!\n2 jobs are running\n0.head-1.hpc\r\n\n", "0.head-1.hpc");
	expect_id("15[].head\n", NULL);
	expect_id("1.x $(y)\n", NULL);
	cleanup_free char *torque = answer_to("torque/env", "qstat --version");
	cleanup_free char *pro = answer_to("openpbs/defaults", "qstat --version");
	assert_ptr_equal(dialect_of_pbs(torque), &torque_dialect);
	assert_ptr_equal(dialect_of_pbs(pro), &pbspro_dialect);
	assert_null(dialect_of_pbs("Unknown option: version\nUsage:\n"));
}

static void names_suit_every_scheduler(void **state)
{
	(void)state;
	cleanup_free char *plain = ticket_name(&(struct spec){ .name = "7 训练/res-net_50x" }, 37);
	cleanup_free char *none = ticket_name(&(struct spec){ 0 }, UINT64_MAX);
	assert_string_equal(plain, "res-net_-110000");
	assert_true(text_starts(none, "gslot-") && strlen(none) == 12);
}

#define STARTED "started 1000 5 n1\n"
#define READY STARTED "ready 1000\n"
#define STOPPED_LATE READY "stopped 70000\nended 70000 "

static void decides_outcomes(void **state)
{
	(void)state;
	static const struct {
		const char *trail;
		struct sighting seen;
		const char *messages;
		enum reason reason;
		int exit_code;
		bool cancelled;
	} cases[] = {
		{ READY "ended 2000 0\n", { .fate = FATE_ACTIVE }, "", REASON_NONE, 0 },
		{ READY "ended 2000 3\n", { .fate = FATE_FORGOTTEN }, "", REASON_EXIT, 3 },
		{ READY "ended 2000 3", { .fate = FATE_FORGOTTEN }, "", REASON_LOST },
		{ READY, { 5, FATE_FINISHED, 3 }, "", REASON_EXIT, 3 },
		{ READY, { 5, FATE_INTERRUPTED }, "", REASON_LOST },
		{ "", { 5, FATE_FINISHED, UNKNOWN, 53 }, "", REASON_START },
		{ STARTED "ended 1000 1\n", { .fate = FATE_ACTIVE }, "", REASON_START, 1 },
		{ STARTED "ended 1000 0\n", { .fate = FATE_ACTIVE }, "", REASON_START },
		{ READY "ended 2000 137\n", { 5, FATE_OUT_OF_MEMORY }, "", REASON_HOST_OOM },
		{ READY "ended 2000 139\n", { .fate = FATE_FORGOTTEN }, "", REASON_SIGNAL },
		{ READY "ended 70000 0\n", { .fate = FATE_FORGOTTEN }, "", REASON_NONE },
		{ STOPPED_LATE "0\n", { .fate = FATE_FORGOTTEN }, "", REASON_TIMEOUT },
		{ STOPPED_LATE "143\n", { 5, FATE_CANCELLED }, "", REASON_TIMEOUT },
		{ READY "stopped 2000\nended 2000 0\n",
		  { .fate = FATE_FORGOTTEN },
		  "",
		  REASON_SIGNAL },
		{ READY,
		  { .fate = FATE_FORGOTTEN },
		  "CANCELLED AT 5 DUE TO TIME LIMIT",
		  REASON_TIMEOUT },
		{ READY,
		  { .fate = FATE_FORGOTTEN },
		  "JOB 5 ON n1 CANCELLED AT 5",
		  .cancelled = true },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		LOCAL(result, result);
		outcome_decide(&(struct evidence){ trail_parse(cases[i].trail), cases[i].seen,
		                                   cases[i].messages, MINUTES },
		               &result);
		if (result.reason != cases[i].reason || result.cancelled != cases[i].cancelled ||
		    (cases[i].exit_code && result.exit_code != cases[i].exit_code))
			fail_msg("case %zu: %s, %d", i, reason_words[result.reason],
			         result.exit_code);
	}
}

static void backs_off(void **state)
{
	(void)state;
	const int64_t poll = 30 * SECONDS;
	static const int64_t quiet[] = { 2, 4, 8, 16, 30, 30 };
	static const int64_t failing[] = { 4, 8, 16, 32, 64, 128, 256, 512, 600, 600 };
	struct pace pace = { 0 };
	for (size_t i = 0; i < COUNT_OF(quiet); i++) {
		pace_answered(&pace, poll, 5);
		assert_int_equal(pace_due(&pace), 5 + quiet[i] * SECONDS);
	}
	pace_hurry(&pace, poll);
	assert_int_equal(pace.delay, 2 * SECONDS);
	for (size_t i = 0; i < COUNT_OF(failing); i++) {
		pace_failed(&pace, poll, 5);
		pace_hurry(&pace, poll);
		assert_int_equal(pace.delay, failing[i] * SECONDS);
	}
	pace_answered(&pace, poll, 5);
	assert_int_equal(pace.delay, poll);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_slurm),
		cmocka_unit_test(reads_torque),
		cmocka_unit_test(reads_pbs_pro),
		cmocka_unit_test(sorts_refusals),
		cmocka_unit_test(finds_ids_and_versions),
		cmocka_unit_test(names_suit_every_scheduler),
		cmocka_unit_test(decides_outcomes),
		cmocka_unit_test(backs_off),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
