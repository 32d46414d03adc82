/* cuda_device.h: what the files of the stand-in libcuda.so.1 share. */
#pragma once

#include "cuda_api.h"
#include "state.h"

#define TRY(call)                                                                                  \
	do {                                                                                       \
		int failure = (call);                                                              \
		if (failure != CUDA_SUCCESS)                                                       \
			return failure;                                                            \
	} while (0)

struct context {
	int device;
	int references; /* 0 once destroyed. */
};

/* Whether the driver is initialised in this process and has such a device. */
int device_status(int device);

/* The index, as NVML counts, of a valid device. */
int device_gpu(int device);

/*
 * Adds to what this process holds on a device, or takes from it. The process is listed on the
 * device while it has any `holds`: a context is one, and so is an allocation. Needs the lock.
 */
int device_change(int device, int holds, int64_t bytes);

/* Frees the allocations that die with a context. Needs the lock. */
void memory_free_context(const struct context *context);
