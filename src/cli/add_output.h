/* add_output.h: sends a submission, and tells the user what came of it. */
#pragma once

#include "cluster/target.h"
#include "intake/intake.h"
#include "ipc/messages.h"

/* Prints the ids, or the plan or script of a dry run, or with `json` the jobs. */
bool add_submit(struct submission *submission, const struct intake *intake,
                const struct target *target, bool json, struct error *err);
