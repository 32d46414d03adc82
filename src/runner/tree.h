/* tree.h: finding and signalling all of a job's processes, wherever they have strayed. */
#pragma once

#include "base/proc.h"

struct tree {
	struct process_id leader; /* The job's first process. All zero if it is not known. */
	pid_t helper;             /* A child of ours that is not the job's, or 0. */

	/*
	 * NULL when this process is the job's subreaper. Otherwise the processes are orphans, known
	 * by the leader's session, by this in their environment, or from an earlier scan.
	 */
	char *marker;

	struct processes members; /* As of the last scan. */
};

/*
 * Reads all of /proc. A daemon that the job happened to start, and the jobs of that daemon, are
 * not members.
 */
void tree_scan(struct tree *tree);

/* Signals the members. */
void tree_signal(const struct tree *tree, int signal);

bool tree_holds(const struct tree *tree, struct process_id id);

size_t tree_count_living(const struct tree *tree);

/* Whether there are members, and every one still lives. Cheaper than a scan. */
bool tree_is_intact(const struct tree *tree);

/* The CPU time that the members have used. */
int64_t tree_cpu_time(const struct tree *tree);

/* When the leader started, on the boot clock. */
int64_t tree_started_at(const struct tree *tree);

void tree_free(struct tree *tree);
