/*
 * runtime.c: standin-runtime, linked with NVIDIA's own CUDA runtime.
 *
 *	standin-runtime malloc MIB...	cudaMalloc for each size; prints "ok" or "oom"
 *	standin-runtime bound MIB...	the same, by the cuMemAlloc that the runtime has bound
 *	standin-runtime escapes SYMBOL...	prints those for which it has bound the driver's own
 *
 * The runtime finds its functions in any driver, but works only with NVIDIA's. So `malloc` needs a
 * real GPU, and the other two read what it found from its variables, which are among this
 *program's.
 */
#include "cuda_api.h"
#include "state.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cudaMalloc(void **address, size_t bytes);
int cudaGetDeviceCount(int *count);

/* From the linker: the bounds of the program's variables. */
extern char data_start[], end[];

static void must(int status)
{
	if (status != CUDA_SUCCESS)
		errx(1, "CUDA error %d", status);
}

static void report(int status)
{
	must(status == CUDA_OUT_OF_MEMORY ? CUDA_SUCCESS : status);
	puts(status == CUDA_SUCCESS ? "ok" : "oom");
}

/* The first address of a function with this name, in a file whose name has `file` in it. */
static void *find_bound(const char *symbol, const char *file)
{
	for (uintptr_t at = ((uintptr_t)data_start + 7) / 8 * 8; at + 8 <= (uintptr_t)end;
	     at += 8) {
		void *function = *(void **)at;
		Dl_info info;
		if (function && dladdr(function, &info) && info.dli_saddr == function &&
		    strcmp(info.dli_sname, symbol) == 0 && strstr(info.dli_fname, file))
			return function;
	}
	return NULL;
}

static void *must_find(const char *symbol)
{
	void *function = find_bound(symbol, "");
	if (!function)
		errx(1, "the runtime has not bound %s", symbol);
	return function;
}

#define BOUND(name) ((__typeof__(name) *)must_find(#name))

static void run(const char *mode, const char *word)
{
	size_t bytes = strtoull(word, NULL, 10) * MIB;
	if (strcmp(mode, "malloc") == 0) {
		void *address;
		report(cudaMalloc(&address, bytes));
	} else if (strcmp(mode, "bound") == 0) {
		struct context *context;
		uint64_t address;
		must(BOUND(cuInit)(0));
		must(BOUND(cuDevicePrimaryCtxRetain)(&context, 0));
		must(BOUND(cuCtxSetCurrent)(context));
		report(BOUND(cuMemAlloc_v2)(&address, bytes));
	} else if (must_find(word) && find_bound(word, "libcuda.so")) {
		puts(word);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: standin-runtime malloc|bound|escapes WORD...");
	/* The runtime closes a driver that it cannot use. */
	if (!dlopen("libcuda.so.1", RTLD_NOW))
		errx(1, "%s", dlerror());
	int count;
	cudaGetDeviceCount(&count); /* Makes it load the driver. */
	for (int i = 2; i < argc; i++)
		run(argv[1], argv[i]);
	return 0;
}
