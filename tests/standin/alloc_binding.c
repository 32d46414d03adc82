#include "alloc_binding.h"

#include <dlfcn.h>
#include <err.h>
#include <string.h>

static void *by_dlsym(const char *symbol)
{
	return dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
}

/* As the runtime does, these two ask the look-up for itself, and go on with the answer. */
static void *by_lookup(const char *name)
{
	__typeof__(cuGetProcAddress) *lookup = by_dlsym("cuGetProcAddress");
	void *function = NULL;
	lookup("cuGetProcAddress", (void **)&lookup, 11030, 0);
	lookup(name, &function, 11030, 0);
	return function;
}

static void *by_lookup_v2(const char *name, uint64_t flags)
{
	__typeof__(cuGetProcAddress_v2) *lookup = by_dlsym("cuGetProcAddress_v2");
	void *function = NULL;
	int status = -1;
	lookup("cuGetProcAddress", (void **)&lookup, 12000, 0, NULL);
	lookup(name, &function, 12000, flags, &status);
	return status == 0 ? function : NULL;
}

static void *find(const char *way, const char *name, const char *symbol, void *linked)
{
	void *function = NULL;
	if (strcmp(way, "link") == 0)
		function = linked;
	else if (strcmp(way, "dlsym") == 0)
		function = by_dlsym(symbol);
	else if (strcmp(way, "lookup") == 0)
		function = by_lookup(name);
	else if (strcmp(way, "lookup-v2") == 0)
		function = by_lookup_v2(name, 0);
	else if (strcmp(way, "per-thread") == 0)
		function = by_lookup_v2(name, CUDA_PER_THREAD_STREAM);
	if (!function)
		errx(2, "cannot find %s by '%s'", symbol, way);
	return function;
}

#define BIND(name, suffix) .name = find(way, #name, #name #suffix, (void *)name##suffix),

struct binding binding_make(const char *way)
{
	return (struct binding){ DRIVER_FUNCTIONS(BIND) };
}
