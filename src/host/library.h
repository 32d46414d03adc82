/* library.h: looks for a shared library where CUDA's are usually installed. */
#pragma once

#include "base/strings.h"

/*
 * Adds shell commands, the likeliest first, of which any one makes the file of exactly this name
 * loadable. `project` is a folder that may hold a virtual environment, or NULL.
 */
void library_find(const char *name, const char *project, struct strings *commands);
