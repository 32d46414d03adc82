/*
 * alloc.c: standin-alloc WAY STEP..., which calls the driver step by step; see `steps` below.
 * An allocation prints "ok" or "oom". Any other failure ends the program. It suits a real GPU too.
 */
#include "alloc_binding.h"
#include "state.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	THREADS = 4,
	CHURNS = 2000
};

static struct binding cuda;
static int device;
static struct context *context;

/* Of the latest allocation that succeeded. */
static uint64_t address, handle;
static size_t vmm_bytes;

/* What follows the colon in a step. */
static const char *argument;

static size_t bytes(void)
{
	return strtoull(argument, NULL, 10) * MIB;
}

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

static void enter_primary(void)
{
	must(cuda.cuDevicePrimaryCtxRetain(&context, device));
	must(cuda.cuCtxSetCurrent(context));
}

static void choose_device(void)
{
	device = (int)strtol(argument, NULL, 10);
	enter_primary();
}

static void plain(void)
{
	report(cuda.cuMemAlloc(&address, bytes()));
}

static void managed(void)
{
	report(cuda.cuMemAllocManaged(&address, bytes(), 1));
}

/* Rows of 4000 bytes, which padding makes 4096. */
static void pitched(void)
{
	size_t pitch;
	report(cuda.cuMemAllocPitch(&address, &pitch, 4000, bytes() / 4096, 4));
}

static void async(void)
{
	report(cuda.cuMemAllocAsync(&address, bytes(), NULL));
}

static void default_pool(void)
{
	struct pool *pool;
	must(cuda.cuDeviceGetDefaultMemPool(&pool, 0));
	report(cuda.cuMemAllocFromPoolAsync(&address, bytes(), pool, NULL));
}

static void new_pool(void)
{
	struct pool_properties properties = { CUDA_PINNED,
		                              .location = { CUDA_LOCATION_DEVICE, 0 } };
	struct pool *pool;
	must(cuda.cuMemPoolCreate(&pool, &properties));
	report(cuda.cuMemAllocFromPoolAsync(&address, bytes(), pool, NULL));
}

static void create_at(struct location location)
{
	struct allocation_properties properties = { CUDA_PINNED, .location = location };
	int status = cuda.cuMemCreate(&handle, bytes(), &properties, 0);
	if (status == CUDA_SUCCESS)
		vmm_bytes = bytes();
	report(status);
}

static void vmm(void)
{
	create_at((struct location){ CUDA_LOCATION_DEVICE, device });
}

static void host_vmm(void)
{
	create_at((struct location){ CUDA_LOCATION_HOST_NUMA, 0 });
}

/* Mappings are laid end to end, and unmapped all at once. */
static uint64_t range;
static size_t mapped_bytes;

static void map(void)
{
	if (!range)
		must(cuda.cuMemAddressReserve(&range, 65536 * MIB, 0, 0, 0));
	must(cuda.cuMemMap(range + mapped_bytes, vmm_bytes, 0, handle, 0));
	mapped_bytes += vmm_bytes;
}

static void unmap(void)
{
	must(cuda.cuMemUnmap(range, mapped_bytes));
	mapped_bytes = 0;
}

static void retain(void)
{
	must(cuda.cuMemRetainAllocationHandle(&handle, range + mapped_bytes - 1));
}

static void release(void)
{
	must(cuda.cuMemRelease(handle));
}

static void free_plain(void)
{
	must(cuda.cuMemFree(address));
}

static void free_async(void)
{
	must(cuda.cuMemFreeAsync(address, NULL));
	must(cuCtxSynchronize());
}

static void info(void)
{
	size_t free_bytes, total_bytes, device_bytes;
	must(cuda.cuMemGetInfo(&free_bytes, &total_bytes));
	must(cuda.cuDeviceTotalMem(&device_bytes, device));
	if (device_bytes != total_bytes)
		errx(1, "the totals %zu and %zu differ", device_bytes, total_bytes);
	printf("%zu/%zu\n", free_bytes / MIB, total_bytes / MIB);
}

static void new_context(void)
{
	must(cuCtxCreate_v2(&context, 0, device));
}

static void destroy_context(void)
{
	must(cuda.cuCtxDestroy(context));
	must(cuda.cuCtxSetCurrent(NULL));
	enter_primary();
}

static void reset_primary(void)
{
	must(cuda.cuDevicePrimaryCtxReset(device));
	enter_primary();
}

static void release_primary(void)
{
	must(cuda.cuDevicePrimaryCtxRelease(device));
}

static void until(void)
{
	while (access(argument, F_OK) < 0)
		usleep(10000);
}

/* The child never uses the GPU, like a data loader, and lives until the file exists. */
static void fork_child(void)
{
	if (fork() != 0)
		return;
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	until();
	exit(0);
}

static void *churn_thread(void *unused)
{
	must(cuda.cuCtxSetCurrent(context));
	for (int i = 0; i < CHURNS; i++) {
		uint64_t own;
		if (cuda.cuMemAlloc(&own, bytes()) == CUDA_SUCCESS)
			must(cuda.cuMemFree(own));
	}
	return unused;
}

static void churn(void)
{
	pthread_t threads[THREADS];
	for (int i = 0; i < THREADS; i++)
		must(pthread_create(&threads[i], NULL, churn_thread, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static const struct {
	const char *name;
	void (*run)(void);
} steps[] = {
	/* With :MIB. Pools are those of device 0. */
	{ "plain", plain },
	{ "managed", managed },
	{ "pitched", pitched },
	{ "async", async },
	{ "default-pool", default_pool },
	{ "new-pool", new_pool },
	{ "vmm", vmm },
	{ "host-vmm", host_vmm },
	{ "churn", churn },
	/* With :NUMBER or :FILE. */
	{ "device", choose_device },
	{ "until", until },
	{ "fork", fork_child },
	/* With nothing. */
	{ "free", free_plain },
	{ "free-async", free_async },
	{ "map", map },
	{ "unmap", unmap },
	{ "retain", retain },
	{ "release", release },
	{ "info", info },
	{ "new-context", new_context },
	{ "destroy-context", destroy_context },
	{ "enter-primary", enter_primary },
	{ "release-primary", release_primary },
	{ "reset-primary", reset_primary },
};

static void run_step(char *step)
{
	const char *name = strsep(&step, ":");
	argument = step ? step : "";
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		if (strcmp(name, steps[i].name) == 0) {
			steps[i].run();
			return;
		}
	}
	errx(2, "no step is called '%s'", name);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: standin-alloc link|dlsym|lookup|lookup-v2|per-thread STEP...");
	setvbuf(stdout, NULL, _IOLBF, 0);
	cuda = binding_make(argv[1]);
	must(cuda.cuInit(0));
	enter_primary();
	for (int i = 2; i < argc; i++)
		run_step(argv[i]);
	return 0;
}
