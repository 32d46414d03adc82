/* format.h: what each kind of webhook wants, by the words of the notify_format setting. */
#pragma once

#include "notify/deliver.h"

/* The format to use. A service's own address takes no other, so there json stands for its own. */
const char *format_for(const char *url, const char *format);

struct payload {
	struct strings headers;
	char *body;
};

/* The text is cut to what the service takes, and can neither mention anyone nor act as markup. */
struct payload format_payload(const char *format, const struct notification *notification);
void payload_free(struct payload *payload);

/* Some services answer HTTP 200 to anything, and put their verdict in the body. */
bool format_was_accepted(const char *format, const char *reply);
