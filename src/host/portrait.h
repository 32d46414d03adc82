/* portrait.h: all that `info` reports of a machine, and that `doctor` judges. */
#pragma once

#include "gpu/hardware.h"
#include "host/devices.h"
#include "host/python.h"
#include "host/system.h"
#include "host/toolkit.h"

struct portrait {
	struct system system;
	struct reading reading;
	struct pci_gpus pci;
	char *module_version; /* Of the driver in the kernel, or NULL if none is loaded. */
	struct toolkit toolkit;
	struct devices devices;
	struct python python; /* Left to python_survey(). */
};

DECLARE_RECORD(portrait);

/* It takes seconds if the driver is slow or hangs. */
void portrait_take(struct portrait *portrait);

/* Whether the driver reports the GPU at this place on the bus. */
bool portrait_has_driver_for(const struct portrait *portrait, const struct pci_gpu *card);
