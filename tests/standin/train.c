/*
 * train.c: standin-train, which behaves like a training script and computes nothing. It loads the
 * driver as a framework does, so it runs on a real GPU too. tests/README.md lists its options.
 */
#include "cuda_api.h"
#include "state.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
	BAR_WIDTH = 20,
	REDRAWS = 4
};

struct options {
	double mem, grow, delay, duration, steps, exit_code;
	const char *until;
	uint32_t digest; /* Of the hyper-parameters. */
};

#define FUNCTION(name) __typeof__(&(name)) name
static struct {
	FUNCTION(cuInit);
	FUNCTION(cuGetErrorString);
	FUNCTION(cuDeviceGetCount);
	FUNCTION(cuDevicePrimaryCtxRetain);
	FUNCTION(cuCtxSetCurrent);
	FUNCTION(cuMemAlloc_v2);
	FUNCTION(cuMemGetInfo_v2);
} cuda;

static struct context *contexts[MAX_GPUS];
static int device_count;
static double held_mib;

static double *number_option(struct options *options, const char *name)
{
	const struct {
		const char *name;
		double *value;
	} numbers[] = {
		{ "--mem", &options->mem },     { "--grow", &options->grow },
		{ "--delay", &options->delay }, { "--duration", &options->duration },
		{ "--steps", &options->steps }, { "--exit", &options->exit_code },
	};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (strcmp(name, numbers[i].name) == 0)
			return numbers[i].value;
	return NULL;
}

static double parse_number(const char *name, const char *text)
{
	char *end;
	double number = strtod(text, &end);
	if (end == text || *end || !(number >= 0))
		errx(2, "%s takes a number, not '%s'", name, text);
	return number;
}

static struct options parse_options(char **words)
{
	struct options options = { .mem = 1024, .steps = 3, .digest = 2166136261u };
	printf("hyper-parameters:");
	for (; *words; words++) {
		double *number = number_option(&options, *words);
		if (number && words[1]) {
			*number = parse_number(words[0], words[1]);
			words++;
		} else if (strcmp(*words, "--until") == 0 && words[1]) {
			options.until = *++words;
		} else {
			printf(" %s", *words);
			for (const char *at = *words; *at; at++)
				options.digest = (options.digest ^ (unsigned char)*at) * 16777619u;
		}
	}
	printf("\n");
	return options;
}

static void pause_for(double seconds)
{
	struct timespec time = { .tv_sec = (time_t)seconds };
	time.tv_nsec = (long)((seconds - (double)time.tv_sec) * 1e9);
	if (seconds > 0)
		nanosleep(&time, NULL);
}

static void begin_traceback(void)
{
	fprintf(stderr, "Traceback (most recent call last):\n"
	                "  File \"train.py\", line 42, in <module>\n"
	                "    loss = model(batch.cuda())\n");
}

static void must(int status)
{
	if (status == CUDA_SUCCESS)
		return;
	const char *text = NULL;
	cuda.cuGetErrorString(status, &text);
	begin_traceback();
	fprintf(stderr, "RuntimeError: CUDA error: %s\n", text ? text : "unknown error");
	exit(1);
}

/* Like most scripts, falls back to the CPU where it sees no GPU. */
static void open_devices(void)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW);
	if (!driver)
		return;
#define LOAD(name) (cuda.name = dlsym(driver, #name))
	if (!LOAD(cuInit) || !LOAD(cuGetErrorString) || !LOAD(cuDeviceGetCount) ||
	    !LOAD(cuDevicePrimaryCtxRetain) || !LOAD(cuCtxSetCurrent) || !LOAD(cuMemAlloc_v2) ||
	    !LOAD(cuMemGetInfo_v2))
		errx(1, "%s", dlerror());
	int status = cuda.cuInit(0);
	if (status == CUDA_NO_DEVICE)
		return;
	must(status);
	must(cuda.cuDeviceGetCount(&device_count));
	for (int device = 0; device < device_count; device++)
		must(cuda.cuDevicePrimaryCtxRetain(&contexts[device], device));
}

static const char *size_text(char text[32], double mib)
{
	snprintf(text, 32, mib > 1024 ? "%.2f GiB" : "%.2f MiB", mib > 1024 ? mib / 1024 : mib);
	return text;
}

static _Noreturn void die_of_memory(int device, double wanted_mib)
{
	size_t free_bytes, total_bytes;
	must(cuda.cuMemGetInfo_v2(&free_bytes, &total_bytes));
	char wanted[32], total[32], left[32], held[32];
	begin_traceback();
	fprintf(stderr,
	        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate %s. GPU %d has a total "
	        "capacity of %s of which %s is free. Of the allocated memory %s is allocated by "
	        "PyTorch, and 0 bytes is reserved by PyTorch but unallocated.\n",
	        size_text(wanted, wanted_mib), device, size_text(total, (double)total_bytes / MIB),
	        size_text(left, (double)free_bytes / MIB), size_text(held, held_mib));
	exit(1);
}

static void allocate(double mib)
{
	for (int device = 0; device < device_count && mib > 0; device++) {
		uint64_t address;
		must(cuda.cuCtxSetCurrent(contexts[device]));
		int status = cuda.cuMemAlloc_v2(&address, (size_t)(mib * MIB));
		if (status == CUDA_OUT_OF_MEMORY)
			die_of_memory(device, mib);
		must(status);
	}
	held_mib += mib;
}

static void train(const struct options *options)
{
	int steps = (int)options->steps;
	for (int step = 1; step <= steps; step++) {
		for (int redraw = 1; redraw <= REDRAWS; redraw++) {
			pause_for(options->duration / steps / REDRAWS);
			printf("\rstep %d/%d %3d%%|%-*.*s|", step, steps, 100 * redraw / REDRAWS,
			       BAR_WIDTH, BAR_WIDTH * redraw / REDRAWS, "####################");
			fflush(stdout);
		}
		printf("\nstep %d/%d loss=%.4f\n", step, steps,
		       (2 + options->digest % 100 / 200.0) / step);
		allocate(options->grow);
	}
	if (steps == 0)
		pause_for(options->duration);
}

int main(int argc, char **argv)
{
	(void)argc;
	setvbuf(stdout, NULL, _IOLBF, 0);
	struct options options = parse_options(argv + 1);
	pause_for(options.delay);
	open_devices();
	allocate(options.mem);
	if (device_count > 0)
		printf("device: cuda (%d visible), %.0f MiB on each\n", device_count, held_mib);
	else
		printf("device: cpu\n");
	train(&options);
	while (options.until && access(options.until, F_OK) < 0)
		pause_for(0.02);
	if (options.exit_code == 0)
		printf("final accuracy=%.4f\n", 0.7 + options.digest % 2500 / 10000.0);
	return (int)options.exit_code;
}
