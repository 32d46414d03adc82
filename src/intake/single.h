/* single.h: one command as one job. */
#pragma once

#include "model/options.h"

/*
 * Each fills an initialised spec with the options, the command, a default name, the log's path and
 * the GPUs that the command implies, and checks it. The spec needs no passages. What the user
 * should be told is added to `notes`.
 */
bool spec_from_args(const struct strings *argv, const struct job_options *options,
                    const struct context *context, struct spec *spec, struct strings *notes,
                    struct error *err);
bool spec_from_shell(const char *text, const struct job_options *options,
                     const struct context *context, struct spec *spec, struct strings *notes,
                     struct error *err);

/* As spec_from_shell(), with the values of a sweep's point in place of those names that it uses. */
bool spec_from_template(const char *text, const struct params *point,
                        const struct job_options *options, const struct context *context,
                        struct spec *spec, struct strings *notes, struct error *err);
