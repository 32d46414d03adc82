/* neighbour.c: a library to preload beside the cap. It finds the next puts as interposers do. */
#include "state.h"

#include <dlfcn.h>
#include <stdio.h>

EXPORT int marked_puts(const char *text) __asm__("puts");

int marked_puts(const char *text)
{
	int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
	if (next == marked_puts)
		return printf("the neighbour was given its own function\n");
	fputs("neighbour: ", stdout);
	return next(text);
}
