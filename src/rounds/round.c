/*
 * TERM keeps its default action here, and reaches this process together with the step. So a
 * training that catches TERM, saves and exits with 0 does not count as finished.
 */
#include "rounds/round.h"

#include "base/env.h"
#include "base/fs.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "logs/tail.h"
#include "rounds/narration.h"
#include "runner/job_start.h"

#define LONGEST_LINE 500

struct occasion round_occasion(const struct course *course, int round)
{
	return (struct occasion){ course->token, round };
}

static struct label evaluation_heading(int round)
{
	return format_label("round %d: evaluating", round);
}

char *round_last_line(const char *log, int round)
{
	cleanup_free char *line = log ? log_last_line(log) : NULL;
	cleanup_free char *heading = xasprintf("gslot: %s", evaluation_heading(round).text);
	if (!line || text_starts(line, heading))
		return NULL;
	return xstrndup(line, utf8_fit(line, LONGEST_LINE));
}

static int run_step(const char *heading, const char *text, struct error *err)
{
	const char *gpus = env_own("CUDA_VISIBLE_DEVICES");
	narrate("%s on %s%s", heading, gpus ? "GPU " : "the CPU", gpus ? gpus : "");
	struct spawn step = {
		.argv = (char *[]){ (char *)job_shell(env_own("PATH")), "-c", "--", (char *)text,
		                    NULL },
		.in = SPAWN_INHERIT,
		.out = SPAWN_INHERIT,
		.err = SPAWN_INHERIT,
	};
	pid_t pid = spawn_start(&step, err);
	int status = pid < 0 ? -1 : spawn_wait(pid);
	if (pid >= 0 && status < 0)
		error_from_errno(err, "cannot wait for the step");
	return status;
}

static int train(const struct course *course, struct error *err)
{
	struct occasion occasion = round_occasion(course, course->round);
	cleanup_close int lock = snapshot_begin_training(&course->checkpoints, occasion, err);
	if (lock < 0)
		return -1;
	int status = run_step(format_label("round %d: training", course->round).text, course->train,
	                      err);
	return status != 0 || snapshot_end_training(&course->checkpoints, occasion, err) ? status
	                                                                                 : -1;
}

int round_run(const struct course *course, struct error *err)
{
	int status = course->eval_only ? 0 : train(course, err);
	if (status != 0 || !course->eval)
		return status;
	return run_step(evaluation_heading(course->round).text, course->eval, err);
}
