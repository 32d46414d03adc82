/* notifying.h: what `notify --test` shares with the daemon's couriers. */
#pragma once

#include "notify/courier.h"

/* Words the digest and delivers it. An empty one makes a test. */
bool run_errand(const struct errand *errand, struct error *err);
