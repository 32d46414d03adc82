/* scan.h: reading the ledgers in one user's folder, which may hold anything. */
#pragma once

#include "claims/folders.h"
#include "model/claim.h"

/*
 * Adds the folder's ledgers, except that of our own `queue`. If we have a queue, it also removes
 * what this user's dead queues left behind.
 */
void scan_folder(const struct folder *folder, const char *queue, struct ledgers *ledgers);
