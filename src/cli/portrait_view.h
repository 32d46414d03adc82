/* portrait_view.h: what `info` prints. */
#pragma once

#include "host/portrait.h"
#include "view/json.h"
#include "view/line.h"

void portrait_render(const struct portrait *portrait, int width, struct lines *out);

/* Members may be added, but never changed. */
json_t *portrait_json(const struct portrait *portrait);
