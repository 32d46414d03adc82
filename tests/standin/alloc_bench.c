/*
 * alloc_bench.c: standin-alloc-bench prints the nanoseconds that it takes to allocate and free one
 * block while a thousand others are held. The figure is the median of several rounds.
 */
#include "cuda_api.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
	BLOCKS = 1000,
	BLOCK_BYTES = 65536,
	ROUNDS = 21,
	PER_ROUND = 10000
};

static void must(int status)
{
	if (status != CUDA_SUCCESS)
		errx(1, "CUDA error %d", status);
}

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	struct context *context;
	must(cuInit(0));
	must(cuDevicePrimaryCtxRetain(&context, 0));
	must(cuCtxSetCurrent(context));

	uint64_t blocks[BLOCKS];
	for (int i = 0; i < BLOCKS; i++)
		must(cuMemAlloc_v2(&blocks[i], BLOCK_BYTES));

	int nanoseconds[ROUNDS];
	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = now();
		for (int i = 0; i < PER_ROUND; i++) {
			uint64_t *block = &blocks[i * 619 % BLOCKS];
			must(cuMemFree_v2(*block));
			must(cuMemAlloc_v2(block, BLOCK_BYTES));
		}
		nanoseconds[round] = (int)((now() - start) / PER_ROUND);
	}
	qsort(nanoseconds, ROUNDS, sizeof *nanoseconds, compare);
	printf("%d\n", nanoseconds[ROUNDS / 2]);
	return 0;
}
