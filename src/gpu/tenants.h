/* tenants.h: who the processes on one GPU are. Each is looked up once, when it first shows. */
#pragma once

#include "model/reading.h"

struct tenant {
	struct gpu_process process;
	/* For the first few of its lineage: its own argv[0], then tenant_launcher_name()s. */
	struct strings programs;
	int64_t seen; /* When it was last on the GPU, on the boot clock. */
};

DECLARE_RECORD(tenant);

struct tenants {
	VECTOR(struct tenant);
};

/* Fills in a process's uid, command and lineage. False if the pid matches nothing. */
bool tenant_look_up(pid_t pid, struct tenant *tenant);

/*
 * Fills in each process's uid, command and lineage, and makes `tenants` these processes. Those that
 * have left move to `departed`. It can block, on a process that is stuck in the driver.
 */
void tenants_update(struct tenants *tenants, struct gpu_processes *processes,
                    struct tenants *departed);

/* An account's name; or its number, while a directory service keeps us waiting. One thread only. */
char *tenant_user_name(int64_t uid);

/* What the runs of one launcher have in common, as in "bash train.sh"; "" if that is nothing. */
char *tenant_launcher_name(pid_t pid, pid_t parent);
