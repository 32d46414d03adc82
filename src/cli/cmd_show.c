#include "cli/command.h"

#include "base/clock.h"
#include "host/cause.h"
#include "ipc/client.h"
#include "view/dossier.h"
#include "view/terminal.h"

#include <unistd.h>

static int run(const struct invocation *invocation)
{
	struct error err;
	LOCAL(selection, selection);
	LOCAL(job_report, job);
	if (!invocation_selection(invocation, &selection, &err))
		return report(&err);
	if (selection_is_empty(&selection))
		return report_usage(invocation, "name a job: its id, its name or 'last'");
	if (!queue_show(&selection, &job, &err))
		return report(&err);

	cleanup_free char *cause = cause_of_job(&job.job);
	if (has_option(invocation, "json")) {
		json_print(dossier_json(&job, cause));
		return EXIT_OK;
	}
	struct lines lines = { 0 };
	dossier_render(&job, cause, clock_wall(), terminal_of(STDOUT_FILENO).columns, &lines);
	lines_print(&lines, stdout);
	return EXIT_OK;
}

const struct command cmd_show = {
	.name = "show",
	.group = GROUP_LOOK,
	.summary = "Show everything about one job",
	.usage = "[--json] JOB",
	.description =
		"Shows why the job waits or failed, its command with the context lines that run before "
		"it, what it needs and waits for, every attempt with the git commit that it ran, and the "
		"end of its log.",
	.examples = "gslot show 7\n"
		    "gslot show --json last | jq -r .log",
	.options = { json_option },
	.operands = OPERANDS_JOBS,
	.run = run,
};
