/*
 * spool.h: the lines of a submission, kept until the last has come, so that a slow client holds no
 * transaction open. A large one goes to a file. All zero is an empty spool.
 */
#pragma once

#include "ipc/wire.h"

struct spool {
	struct buffer held;
	size_t size;
	bool spilt;
	int fd; /* Once it has. */
	struct inbox read_back;
};

bool spool_add(struct spool *spool, const struct message *message, struct error *err);

/* Makes spool_next() start from the first line. */
bool spool_rewind(struct spool *spool, struct error *err);

/* False after the last, and if the file cannot be read. The message holds until the next call. */
bool spool_next(struct spool *spool, struct message *message);

void spool_free(struct spool *spool);
