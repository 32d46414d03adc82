/* dossier.h: everything about one job. */
#pragma once

#include "ipc/messages.h"
#include "view/json.h"
#include "view/line.h"

/* `cause` is what its log says went wrong, or NULL. */
void dossier_render(const struct job_report *report, const char *cause, int64_t now, int width,
                    struct lines *out);

/* The public job, with the members that only `show` has. */
json_t *dossier_json(const struct job_report *report, const char *cause);
