#include "cli/own_job.h"

#include "cli/command.h"
#include "intake/context.h"
#include "ipc/client.h"

bool own_job_submit(struct submission *submission, struct spec *spec, const struct strings *notes,
                    int64_t *id, struct error *err)
{
	LOCAL(receipt, receipt);
	submission->login_node = context_suggests_login_node(&submission->context);
	if (!queue_submit(submission, &(struct passages){ 0 }, &(struct specs){ { spec, 1, 1 } },
	                  NULL, NULL, &receipt, err))
		return false;
	say_each(notes);
	say_each(&receipt.notes);
	*id = receipt.first_id;
	return true;
}
