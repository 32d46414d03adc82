/*
 * nvml_api.h: the part of NVIDIA's management library that gslot uses, declared here so that
 * building needs no CUDA toolkit. tests/abi/nvml_abi.c checks it against NVIDIA's nvml.h.
 */
#pragma once

/* Never the bare .so, which is the name of the toolkit's stub. */
#define NV_LIBRARY "libnvidia-ml.so.1"

enum {
	NV_SUCCESS = 0,
	NV_NOT_SUPPORTED = 3,
	NV_NO_PERMISSION = 4,
	NV_INSUFFICIENT_SIZE = 7,
	NV_DRIVER_NOT_LOADED = 9,
	NV_FUNCTION_NOT_FOUND = 13,
	NV_GPU_IS_LOST = 15,
	NV_RESET_REQUIRED = 16,
	NV_VERSION_MISMATCH = 18,
};

enum {
	NV_MODE_DEFAULT = 0,
	NV_MODE_PROHIBITED = 2,
	NV_MIG_ENABLED = 1,
	NV_SENSOR_GPU = 0,
	NV_TEXT_SIZE = 96,
	NV_MEMORY_V2 = 0x02000028,
	NV_TEMPERATURE_V1 = 0x0100000c,
};

#define NV_NOT_AVAILABLE (~0ULL)

struct nvmlDevice_st;
typedef struct nvmlDevice_st *nv_device;

struct nv_memory_v1 {
	unsigned long long total, free, used;
};

struct nv_memory_v2 {
	unsigned version;
	unsigned long long total, reserved, free, used;
};

struct nv_pci {
	char legacy_bus_id[16];
	unsigned domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
};

struct nv_utilization {
	unsigned gpu, memory;
};

struct nv_temperature {
	unsigned version;
	unsigned sensor;
	int celsius;
};

struct nv_process_v1 {
	unsigned pid;
	unsigned long long used;
};

/* The _v3 lists are never used: their layout changed twice within driver 535. */
struct nv_process_v2 {
	unsigned pid;
	unsigned long long used;
	unsigned gpu_instance, compute_instance;
};

/* Each returns a status. The name follows "nvml", and an old driver may lack it. */
#define NV_FUNCTIONS(X)                                                                            \
	X(Init_v2, void)                                                                           \
	X(SystemGetDriverVersion, char *, unsigned)                                                \
	X(SystemGetCudaDriverVersion, int *)                                                       \
	X(DeviceGetCount_v2, unsigned *)                                                           \
	X(DeviceGetHandleByIndex_v2, unsigned, nv_device *)                                        \
	X(DeviceGetUUID, nv_device, char *, unsigned)                                              \
	X(DeviceGetName, nv_device, char *, unsigned)                                              \
	X(DeviceGetPciInfo_v3, nv_device, struct nv_pci *)                                         \
	X(DeviceGetCudaComputeCapability, nv_device, int *, int *)                                 \
	X(DeviceGetComputeMode, nv_device, unsigned *)                                             \
	X(DeviceGetMigMode, nv_device, unsigned *, unsigned *)                                     \
	X(DeviceGetMemoryInfo, nv_device, struct nv_memory_v1 *)                                   \
	X(DeviceGetMemoryInfo_v2, nv_device, struct nv_memory_v2 *)                                \
	X(DeviceGetUtilizationRates, nv_device, struct nv_utilization *)                           \
	X(DeviceGetTemperature, nv_device, unsigned, unsigned *)                                   \
	X(DeviceGetTemperatureV, nv_device, struct nv_temperature *)                               \
	X(DeviceGetPowerUsage, nv_device, unsigned *)                                              \
	X(DeviceGetEnforcedPowerLimit, nv_device, unsigned *)                                      \
	X(DeviceGetComputeRunningProcesses, nv_device, unsigned *, struct nv_process_v1 *)         \
	X(DeviceGetComputeRunningProcesses_v2, nv_device, unsigned *, struct nv_process_v2 *)      \
	X(DeviceGetGraphicsRunningProcesses, nv_device, unsigned *, struct nv_process_v1 *)        \
	X(DeviceGetGraphicsRunningProcesses_v2, nv_device, unsigned *, struct nv_process_v2 *)     \
	X(DeviceGetMPSComputeRunningProcesses, nv_device, unsigned *, struct nv_process_v1 *)      \
	X(DeviceGetMPSComputeRunningProcesses_v2, nv_device, unsigned *, struct nv_process_v2 *)
