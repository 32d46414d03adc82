#include "host/portrait.h"

#include "base/clock.h"
#include "base/text.h"
#include "gpu/sampler.h"

#define DRIVER_PATIENCE (15 * SECONDS)

DEFINE_SCHEMA(portrait, FIELD_STRUCT(portrait, system, system),
              FIELD_STRUCT(portrait, reading, reading), FIELD_LIST(portrait, pci, pci_gpu),
              FIELD(portrait, module_version), FIELD_STRUCT(portrait, toolkit, toolkit),
              FIELD_STRUCT(portrait, devices, devices), FIELD_STRUCT(portrait, python, python));

void portrait_take(struct portrait *portrait)
{
	struct sampler *sampler = sampler_new();
	sampler_read(sampler, DRIVER_PATIENCE, &portrait->reading);
	devices_survey(&portrait->reading, &portrait->devices); /* While the GPUs are awake. */
	sampler_free(sampler);

	system_survey(&portrait->system);
	hardware_list_gpus(&portrait->pci);
	portrait->module_version = system_read("/sys/module/nvidia/version");
	toolkit_survey(&portrait->toolkit);
}

bool portrait_has_driver_for(const struct portrait *portrait, const struct pci_gpu *card)
{
	vector_each (gpu, &portrait->reading.gpus)
		if (text_equal(gpu->pci_address, card->address))
			return true;
	return false;
}
