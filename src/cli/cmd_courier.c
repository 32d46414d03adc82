#include "cli/command.h"
#include "cli/notifying.h"

static int run(const struct invocation *invocation)
{
	(void)invocation;
	struct error err;
	LOCAL(errand, errand);
	bool delivered = courier_take_errand(&errand, &err) && run_errand(&errand, &err);
	courier_report(delivered ? NULL : &err);
	return delivered ? EXIT_OK : EXIT_FAILED;
}

const struct command cmd_courier = {
	.name = COURIER_COMMAND,
	.group = GROUP_HIDDEN,
	.summary = "Deliver one notification for the daemon",
	.run = run,
};
