/*
 * csv.h: jobs as a table of results that is safe to open in a spreadsheet.
 *
 * The heading names every job's parameters, so rows wait in a temporary file until the last is in.
 */
#pragma once

#include "model/job.h"

#include <stdio.h>

struct csv {
	FILE *rows;
	struct strings params;
	bool beyond_ascii;
};

bool csv_open(struct csv *csv, struct error *err);
void csv_add_job(struct csv *csv, const struct job *job, int64_t now);
bool csv_write(struct csv *csv, FILE *out, struct error *err);
void csv_close(struct csv *csv);
