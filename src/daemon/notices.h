/* notices.h: follows the stored events, and has couriers tell the user of them. */
#pragma once

#include "daemon/state.h"

/* Each of these two comes after the settings are loaded and before anything adds an event. */
bool notices_open(struct daemon *daemon, struct error *err);
void notices_step(struct daemon *daemon);

void notices_watch(struct daemon *daemon);

/* What has not been told yet is left to the next daemon. */
void notices_close(struct daemon *daemon);
