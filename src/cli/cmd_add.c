#include "base/env.h"
#include "base/fs.h"
#include "base/text.h"
#include "cli/job_options.h"
#include "intake/context.h"
#include "intake/single.h"
#include "ipc/client.h"
#include "model/settings_file.h"
#include "runner/cap_setup.h"

#include <inttypes.h>
#include <stdio.h>

static const struct option source_options[] = {
	{ "command", 'c', "TEXT", "Queue this shell text" },
	{ 0 },
};

static int run_add(const struct invocation *invocation)
{
	struct error err;
	LOCAL(submission, submission);
	LOCAL(receipt, receipt);
	LOCAL(spec, spec);
	cleanup_strings struct strings notes = { 0 };
	struct job_options *options = &submission.options;
	struct context *context = &submission.context;
	const char *text = option_value(invocation, "command");
	if (!text == !invocation->operands.count)
		return report_usage(invocation, "give one command");
	context_capture(context);
	cap_strip(&context->env);
	if (!job_options_read(invocation, options, &err) ||
	    !job_options_heed_devices(options, &context->env, &err) ||
	    !(text ? spec_from_shell(text, options, context, &spec, &notes, &err)
	           : spec_from_args(&invocation->operands, options, context, &spec, &notes,
	                            &err)) ||
	    !queue_submit(&submission, &(struct passages){ 0 }, &(struct specs){ { &spec, 1, 1 } },
	                  NULL, NULL, &receipt, &err))
		return report(&err);
	strings_add_all(&notes, &receipt.notes);
	vector_each (note, &notes)
		say("%s", *note);
	printf("%" PRId64 "\n", receipt.first_id);
	return EXIT_OK;
}

const struct command cmd_add = {
	.name = "add",
	.group = GROUP_SUBMIT,
	.summary = "Queue a command, a list of commands, a script or a sweep",
	.usage = "[OPTIONS] [--] CMD [ARG...]\n[OPTIONS] -c TEXT",
	.options = { source_options, gpu_options, running_options, batch_options, pace_options,
	             order_options, failure_options, cluster_options },
	.operands = OPERANDS_COMMAND,
	.run = run_add,
};
