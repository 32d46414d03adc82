#include "cli/command.h"

#include "gpu/service.h"

static int run(const struct invocation *invocation)
{
	(void)invocation;
	service_run(&nvml_backend);
}

const struct command cmd_sample = {
	.name = SERVICE_COMMAND,
	.group = GROUP_HIDDEN,
	.summary = "Read the GPUs for another gslot process",
	.run = run,
};
