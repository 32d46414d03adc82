/* neighbour.c: a library to preload beside the cap. It finds the next puts as interposers do. */
#include "state.h"

#include <dlfcn.h>
#include <stdio.h>

EXPORT int puts(const char *s)
{
	int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
	if (next == puts)
		return printf("the neighbour was given its own function\n");
	fputs("neighbour: ", stdout);
	return next(s);
}
