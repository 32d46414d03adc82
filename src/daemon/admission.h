/* admission.h: turning the specs of one submission into jobs, within a transaction. */
#pragma once

#include "daemon/state.h"
#include "ipc/messages.h"
#include "store/batches.h"

/* Begin with the first three members set, and all else zero. */
struct admission {
	struct daemon *daemon;
	const struct submission *submission;
	struct receipt *receipt;

	int64_t context;
	int64_t batch;
	VECTOR(int64_t) passages;  /* Their ids in the store. */
	struct fingerprints known; /* For --only-new. A matched one's job becomes 0. */

	int after, after_any, barrier; /* Gates. */
	int64_t previous_job;
	int stage;
	struct id_ranges stage_jobs;
	bool has_failed; /* A job has, since one that it needs had. */
};

bool admission_begin(struct admission *admission, struct error *err);
bool admission_add_passage(struct admission *admission, struct passage *passage, struct error *err);

/* Takes over the spec, unless --only-new skips it. */
bool admission_add_spec(struct admission *admission, struct spec *spec, struct error *err);

void admission_clear(struct admission *admission);

/* Within a transaction: a gate for --after or --after-any, or 0 if the selection is empty. */
bool admission_make_gate(struct daemon *daemon, const struct selection *selection,
                         enum gate_kind kind, int *gate, struct error *err);

/* Within a transaction: sets job->log from its spec. Refuses a file that another job will write. */
bool admission_assign_log(struct daemon *daemon, struct job *job, struct error *err);
