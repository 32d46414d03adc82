/* job_env.h: the environment that a job runs in. */
#pragma once

#include "model/launch.h"

/* Adds the submitter's variables and gslot's, whose names it lists in GSLOT_ADDED. */
void job_env_build(const struct launch *launch, struct strings *env);

/* A NAME=VALUE that no other attempt has, by which its processes can be found. */
char *job_env_marker(const struct launch *launch);
