#include "cluster/order.h"

#include <ctype.h>

/* Together with the hyphen, the 15 characters that older releases of PBS allow. */
#define STEM_LENGTH 8
#define TAG_LENGTH 6

DEFINE_SCHEMA(ticket, FIELD(ticket, job), FIELD(ticket, name));

DEFINE_SCHEMA(order, FIELD_STRUCT(order, ticket, ticket), FIELD_STRUCT(order, launch, launch),
              FIELD_STRUCT(order, profile, cluster_profile), FIELD(order, cluster_id),
              FIELD(order, stopping), FIELD(order, refusal));

DEFINE_SCHEMA(progress, FIELD_STRUCT(progress, ticket, ticket), FIELD(progress, cluster_id),
              FIELD(progress, started_at), FIELD(progress, detail),
              FIELD_STRUCT(progress, result, result));

char *ticket_name(const struct spec *spec, uint64_t seed)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
	struct buffer name = { 0 };
	for (const char *at = spec->name; at && *at && name.length < STEM_LENGTH; at++) {
		unsigned char byte = (unsigned char)*at;
		if (isalpha(byte) || (name.length && (isdigit(byte) || byte == '_' || byte == '-')))
			buffer_add_char(&name, *at);
	}
	buffer_add(&name, name.length ? "-" : "gslot-");
	for (int i = 0; i < TAG_LENGTH; i++, seed /= sizeof digits - 1)
		buffer_add_char(&name, digits[seed % (sizeof digits - 1)]);
	return buffer_take(&name);
}
