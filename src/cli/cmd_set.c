#include "cli/changing.h"
#include "cli/job_options.h"
#include "intake/context.h"
#include "intake/single.h"

#include <string.h>

static const struct option own_options[] = {
	{ "command", 'c', "TEXT", "Run this shell text instead" },
	{ 0 },
};

/* The new text and the log's path are read as `add` would read them. */
static bool read_as_add_would(const char *text, struct job_options *options, struct error *err)
{
	if (options->log && strstr(options->log, "{name}") && !options->spec.name)
		return refuse(err, "here {name} in --log needs --name too; or use {id}");
	LOCAL(context, context);
	LOCAL(spec, read);
	cleanup_strings struct strings notes = { 0 };
	context_capture(&context);
	if (!spec_from_shell(text ? text : "true", options, &context, &read, &notes, err))
		return false;
	vector_each (note, &notes)
		say("%s", *note);
	if (text)
		option_mark(options, OPTION_COMMAND);
	if (read.request.gpu_count != options->spec.request.gpu_count)
		option_mark(options, OPTION_GPUS);
	spec_clear(&options->spec);
	options->spec = spec_copy(&read);
	return true;
}

static int run(const struct invocation *invocation)
{
	struct error err;
	LOCAL(change, change);
	change.kind = CHANGE_SET;
	const char *text = option_value(invocation, "command");
	if (!job_options_read(invocation, &change.options, &err) ||
	    ((text || change.options.log) && !read_as_add_would(text, &change.options, &err)))
		return report(&err);
	if (!change.options.given)
		return report_usage(invocation,
		                    "say what to change, as in 'gslot set --priority 5 7'");
	return change_jobs(invocation, &change, "changed");
}

const struct command cmd_set = {
	.name = "set",
	.group = GROUP_CHANGE,
	.summary = "Change waiting jobs' options or command",
	.usage = "[OPTIONS] JOBS",
	.description =
		"Only the options given change. --after and --after-any replace what the jobs had; "
		"--parallel and --stagger change their whole batch. A limit of 0 is none.",
	.examples = "gslot set --priority 5 7\n"
		    "gslot set --gpu-mem 10G lr-sweep\n"
		    "gslot set -c 'python train.py --lr 0.1' 7",
	.options = { own_options, gpu_options, running_options, failure_options, order_options,
	             pace_options, selection_options },
	.operands = OPERANDS_JOBS,
	.run = run,
};
