/* env.h: an environment, as a list of NAME=VALUE strings. */
#pragma once

#include "base/strings.h"

/* Adds this process's own variables. */
void env_capture(struct strings *env);

/* NULL if unset. */
const char *env_get(const struct strings *env, const char *name);

void env_set(struct strings *env, const char *name, const char *value);
void env_unset(struct strings *env, const char *name);

/* Sets a variable from its NAME=VALUE form. */
void env_put(struct strings *env, const char *assignment);

/* A variable of this process; NULL if it is unset or empty. */
const char *env_own(const char *name);
