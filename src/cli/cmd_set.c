#include "cli/changing.h"
#include "cli/job_options.h"
#include "intake/context.h"
#include "intake/single.h"
#include "intake/sweep.h"
#include "ipc/client.h"

#include <string.h>

#define MOST_NOTES 10

static const struct option own_options[] = {
	{ "command", 'c', "TEXT", "Run this shell text instead" },
	{ 0 },
};

struct reader {
	const char *text; /* Of -c, or NULL. */
	struct change *change;
	struct context context;
	struct strings notes;
	bool failed;
	struct error err;
};

static void reader_clear(struct reader *reader)
{
	context_clear(&reader->context);
	strings_free(&reader->notes);
}

/* The new text and the log's path are read as `add` would read them. */
static bool read_as_add_would(struct reader *reader, const struct params *point,
                              struct job_options *options)
{
	LOCAL(spec, read);
	cleanup_strings struct strings notes = { 0 };
	if (!spec_from_template(reader->text ? reader->text : "true", point, options,
	                        &reader->context, &read, &notes, &reader->err))
		return false;
	vector_each (note, &notes)
		if (reader->notes.count < MOST_NOTES && !strings_contain(&reader->notes, *note))
			strings_add(&reader->notes, *note);
	if (reader->text)
		option_mark(options, OPTION_COMMAND);
	if (read.request.gpu_count != options->spec.request.gpu_count)
		option_mark(options, OPTION_GPUS);
	spec_clear(&options->spec);
	options->spec = spec_copy(&read);
	return true;
}

static void add_variant(struct job *job, void *data)
{
	struct reader *reader = data;
	if (reader->failed)
		return;
	const struct params *point = &job->spec.params;
	struct variant variant = { job->id, job_options_copy(&reader->change->options) };
	struct job_options *options = &variant.options;
	char *name = options->spec.name;
	replace_text(&options->spec.name,
	             name ? params_fill(point, name) : xstrdup(job->spec.name));
	option_mark(options, OPTION_NAME);
	if (options->log)
		replace_text(&options->log, params_fill(point, options->log));
	reader->failed = !read_as_add_would(reader, point, options);
	vector_push(&reader->change->variants, variant);
}

static bool has_braces(const char *text)
{
	return text && strchr(text, '{');
}

/* Where there may be a {name} to fill in, the options are read once for each job. */
static bool read_text(const struct invocation *invocation, struct reader *reader)
{
	struct job_options *options = &reader->change->options;
	if (has_braces(reader->text) || has_braces(options->log) ||
	    has_braces(options->spec.name)) {
		LOCAL(listing, listing);
		if (!invocation_selection(invocation, &listing.selection, &reader->err))
			return false;
		bool named = !selection_is_empty(&listing.selection);
		listing.selection.states = STATES_WAITING;
		if (named && !queue_list(&listing, add_variant, reader, NULL, &reader->err))
			return false;
	}
	if (reader->change->variants.count > 0)
		return !reader->failed;
	return (!reader->text && !options->log) ||
	       read_as_add_would(reader, &(struct params){ 0 }, options);
}

static int run(const struct invocation *invocation)
{
	LOCAL(change, change);
	change.kind = CHANGE_SET;
	CLEANUP(reader_clear)
	struct reader reader = { option_value(invocation, "command"), &change, context_new() };
	context_capture(&reader.context);
	if (!job_options_read(invocation, &change.options, &reader.err) ||
	    !read_text(invocation, &reader))
		return report(&reader.err);
	if (!reader.text && !change.options.given)
		return report_usage(invocation,
		                    "say what to change, as in 'gslot set --priority 5 7'");
	say_each(&reader.notes);
	return change_jobs(invocation, &change, "changed");
}

const struct command cmd_set = {
	.name = "set",
	.group = GROUP_CHANGE,
	.summary = "Change waiting jobs' options or command",
	.usage = "[OPTIONS] JOBS",
	.description =
		"Only the options given change. --after and --after-any replace what the jobs had; "
		"--parallel and --stagger change their whole batch. A limit of 0 is none.\n\n"
		"In -c, --name and --log, each job's own sweep values take the place of {NAME}.",
	.examples = "gslot set --priority 5 7\n"
		    "gslot set --gpu-mem 10G lr-sweep\n"
		    "gslot set -c 'python train.py --lr {lr} --amp' lr-sweep",
	.options = { own_options, gpu_options, running_options, failure_options, order_options,
	             pace_options, cluster_options, selection_options },
	.operands = OPERANDS_JOBS,
	.run = run,
};
