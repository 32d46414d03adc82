#include "intake/single.h"

#include "base/env.h"
#include "base/fs.h"
#include "base/text.h"
#include "intake/program.h"

#include <string.h>

static bool finish(const struct strings *argv, const struct job_options *options,
                   const struct context *context, struct spec *spec, struct strings *notes,
                   struct error *err)
{
	if (!spec->name)
		spec->name = program_job_name(argv);
	int processes = program_process_count(argv);
	if (processes && !option_given(options, OPTION_GPUS)) {
		spec->request.gpu_count = processes;
		spec->request.implied = false;
		strings_printf(notes, "%d GPUs, from the launcher's process count", processes);
	}
	if (options->log) {
		cleanup_free char *path = path_join(context->cwd, options->log);
		struct buffer part = { 0 };
		for (const char *at = path; *at;) {
			if (text_starts(at, "{id}")) {
				vector_push(&spec->log_parts, buffer_take(&part));
				at += strlen("{id}");
			} else if (text_starts(at, "{name}")) {
				buffer_add(&part, spec->name);
				at += strlen("{name}");
			} else {
				buffer_add_char(&part, *at++);
			}
		}
		vector_push(&spec->log_parts, buffer_take(&part));
	}
	return spec_check(spec, err);
}

bool spec_from_args(const struct strings *argv, const struct job_options *options,
                    const struct context *context, struct spec *spec, struct strings *notes,
                    struct error *err)
{
	cleanup_free char *found = fs_find_program(argv->items[0], env_get(&context->env, "PATH"));
	if (!found && !options->spec.destination.cluster)
		return refuse(err, "command '%s' not found", argv->items[0]);
	*spec = spec_copy(&options->spec);
	spec->form = FORM_ARGS;
	strings_add_all(&spec->argv, argv);
	spec->command = text_quote_all(argv);
	return finish(argv, options, context, spec, notes, err);
}

bool spec_from_shell(const char *text, const struct job_options *options,
                     const struct context *context, struct spec *spec, struct strings *notes,
                     struct error *err)
{
	cleanup_strings struct strings words = { 0 };
	strings_split(&words, text, " \t\n;");
	*spec = spec_copy(&options->spec);
	spec->form = FORM_SHELL;
	spec->command = xstrdup(text);
	spec->text = xasprintf("set -o pipefail\n%s\n", text);
	return finish(&words, options, context, spec, notes, err);
}
