/* dossier.h: everything about one job. */
#pragma once

#include "ipc/messages.h"
#include "view/json.h"
#include "view/line.h"

void dossier_render(const struct job_report *report, int64_t now, int width, struct lines *out);

/* The public job, with the members that only `show` has. */
json_t *dossier_json(const struct job_report *report);
