/* Checks gpu/nvml_api.h against NVIDIA's nvml.h. It passes by compiling: see `.ci/run abi`. */

/* Declares the functions that old drivers have, where they would be aliases of the newest. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <stddef.h>

#include "gpu/nvml_api.h"

#define SAME_VALUE(ours, theirs)                                                                   \
	_Static_assert((unsigned long long)(ours) == (unsigned long long)(theirs), #ours)

SAME_VALUE(NV_SUCCESS, NVML_SUCCESS);
SAME_VALUE(NV_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(NV_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME_VALUE(NV_INSUFFICIENT_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
SAME_VALUE(NV_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
SAME_VALUE(NV_FUNCTION_NOT_FOUND, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME_VALUE(NV_GPU_IS_LOST, NVML_ERROR_GPU_IS_LOST);
SAME_VALUE(NV_RESET_REQUIRED, NVML_ERROR_RESET_REQUIRED);
SAME_VALUE(NV_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME_VALUE(NV_MODE_DEFAULT, NVML_COMPUTEMODE_DEFAULT);
SAME_VALUE(NV_MODE_PROHIBITED, NVML_COMPUTEMODE_PROHIBITED);
SAME_VALUE(NV_MIG_ENABLED, NVML_DEVICE_MIG_ENABLE);
SAME_VALUE(NV_SENSOR_GPU, NVML_TEMPERATURE_GPU);
SAME_VALUE(NV_MEMORY_V2, nvmlMemory_v2);
SAME_VALUE(NV_TEMPERATURE_V1, nvmlTemperature_v1);
SAME_VALUE(NV_NOT_AVAILABLE, NVML_VALUE_NOT_AVAILABLE);

_Static_assert(NV_TEXT_SIZE >= NVML_DEVICE_UUID_V2_BUFFER_SIZE, "room for a UUID");
_Static_assert(NV_TEXT_SIZE >= NVML_DEVICE_NAME_V2_BUFFER_SIZE, "room for a name");
_Static_assert(NV_TEXT_SIZE >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE, "room for a version");

/* NVIDIA's name for each of our structures. */
typedef nvmlMemory_t nv_memory_v1;
typedef nvmlMemory_v2_t nv_memory_v2;
typedef nvmlPciInfo_t nv_pci;
typedef nvmlUtilization_t nv_utilization;
typedef nvmlTemperature_v1_t nv_temperature;
typedef nvmlProcessInfo_v1_t nv_process_v1;
typedef nvmlProcessInfo_v2_t nv_process_v2;

#define SAME_TYPE(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))
#define SAME_FIELD(name, ours, theirs)                                                             \
	_Static_assert(sizeof(struct name) == sizeof(name) &&                                      \
	                       offsetof(struct name, ours) == offsetof(name, theirs) &&            \
	                       SAME_TYPE(((struct name *)0)->ours, ((name *)0)->theirs),           \
	               #name "." #ours)

SAME_FIELD(nv_memory_v1, total, total);
SAME_FIELD(nv_memory_v1, free, free);
SAME_FIELD(nv_memory_v1, used, used);

SAME_FIELD(nv_memory_v2, version, version);
SAME_FIELD(nv_memory_v2, total, total);
SAME_FIELD(nv_memory_v2, reserved, reserved);
SAME_FIELD(nv_memory_v2, free, free);
SAME_FIELD(nv_memory_v2, used, used);

SAME_FIELD(nv_pci, legacy_bus_id, busIdLegacy);
SAME_FIELD(nv_pci, domain, domain);
SAME_FIELD(nv_pci, bus, bus);
SAME_FIELD(nv_pci, device, device);
SAME_FIELD(nv_pci, device_id, pciDeviceId);
SAME_FIELD(nv_pci, subsystem_id, pciSubSystemId);
SAME_FIELD(nv_pci, bus_id, busId);

SAME_FIELD(nv_utilization, gpu, gpu);
SAME_FIELD(nv_utilization, memory, memory);

SAME_FIELD(nv_temperature, version, version);
SAME_FIELD(nv_temperature, sensor, sensorType);
SAME_FIELD(nv_temperature, celsius, temperature);

SAME_FIELD(nv_process_v1, pid, pid);
SAME_FIELD(nv_process_v1, used, usedGpuMemory);

SAME_FIELD(nv_process_v2, pid, pid);
SAME_FIELD(nv_process_v2, used, usedGpuMemory);
SAME_FIELD(nv_process_v2, gpu_instance, gpuInstanceId);
SAME_FIELD(nv_process_v2, compute_instance, computeInstanceId);

/* Older drivers have only the deprecated call for the temperature. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* Without the keyword, our parameter lists name NVIDIA's structures, which were compared above. */
#define struct
#define SAME_FUNCTION(name, ...)                                                                   \
	_Static_assert(SAME_TYPE(nvml##name, nvmlReturn_t(__VA_ARGS__)), #name);
NV_FUNCTIONS(SAME_FUNCTION)
