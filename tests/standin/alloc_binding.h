/* alloc_binding.h: the ways in which programs come by the driver's functions. */
#pragma once

#include "cuda_api.h"

/* Each row: the name, and the suffix of the exported symbol. */
#define DRIVER_FUNCTIONS(X)                                                                        \
	X(cuInit, )                                                                                \
	X(cuDeviceTotalMem, _v2)                                                                   \
	X(cuDevicePrimaryCtxRetain, )                                                              \
	X(cuDevicePrimaryCtxRelease, _v2)                                                          \
	X(cuDevicePrimaryCtxReset, _v2)                                                            \
	X(cuCtxDestroy, _v2)                                                                       \
	X(cuCtxSetCurrent, )                                                                       \
	X(cuMemGetInfo, _v2)                                                                       \
	X(cuMemAlloc, _v2)                                                                         \
	X(cuMemAllocPitch, _v2)                                                                    \
	X(cuMemAllocManaged, )                                                                     \
	X(cuMemFree, _v2)                                                                          \
	X(cuDeviceGetDefaultMemPool, )                                                             \
	X(cuMemPoolCreate, )                                                                       \
	X(cuMemAllocAsync, )                                                                       \
	X(cuMemAllocFromPoolAsync, )                                                               \
	X(cuMemFreeAsync, )                                                                        \
	X(cuMemCreate, )                                                                           \
	X(cuMemRelease, )                                                                          \
	X(cuMemRetainAllocationHandle, )                                                           \
	X(cuMemAddressReserve, )                                                                   \
	X(cuMemMap, )                                                                              \
	X(cuMemUnmap, )

#define BINDING_MEMBER(name, suffix) __typeof__(name##suffix) *(name);
struct binding {
	DRIVER_FUNCTIONS(BINDING_MEMBER)
};

/* `way` is link, dlsym, lookup, lookup-v2 or per-thread. Exits on failure. */
struct binding binding_make(const char *way);
