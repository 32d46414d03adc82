#include "base/record.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>

struct reader {
	bool strict;
	const char *field; /* The one being read, for the message. */
};

static char *read_hex(const char *hex)
{
	size_t length = hex ? strspn(hex, "0123456789abcdef") : 0;
	if (!hex || hex[length] || length % 2)
		return NULL;
	char *text = xcalloc(length / 2 + 1, 1);
	for (size_t i = 0; i < length; i += 2)
		text[i / 2] = (char)strtol((char[]){ hex[i], hex[i + 1], '\0' }, NULL, 16);
	return text;
}

static char *read_text(const json_t *json)
{
	if (json_is_string(json))
		return xstrdup(json_string_value(json));
	return read_hex(json_string_value(json_object_get(json, "hex")));
}

static bool read_word(const struct reader *reader, const struct field *field, const json_t *json,
                      int *value)
{
	if (!json_is_string(json))
		return false;
	int index = record_find_word(field->words, json_string_value(json));
	*value = MAX(index, 0);
	return index != UNKNOWN || !reader->strict;
}

static bool read_fields(struct reader *reader, const struct schema *schema, json_t *json,
                        void *record);

static bool read_value(struct reader *reader, const struct field *field, json_t *json, void *value)
{
	json_int_t number = json_integer_value(json);
	switch (field->type) {
	case FIELD_BOOL:
		*(bool *)value = json_is_true(json);
		return json_is_boolean(json);
	case FIELD_INT:
		*(int *)value = (int)number;
		return json_is_integer(json) && number >= INT_MIN && number <= INT_MAX;
	case FIELD_INT64:
		*(int64_t *)value = number;
		return json_is_integer(json);
	case FIELD_TEXT:
		*(char **)value = read_text(json);
		return *(char **)value;
	case FIELD_WORD:
		return read_word(reader, field, json, value);
	case FIELD_RECORD:
		break;
	}
	return read_fields(reader, field->schema, json, value);
}

static bool read_list(struct reader *reader, const struct field *field, json_t *json, void *list)
{
	for (size_t i = 0; i < json_array_size(json); i++) {
		void *item = vector_grow(list, field_size(field));
		if (field->type == FIELD_RECORD)
			record_init(field->schema, item);
		if (!read_value(reader, field, json_array_get(json, i), item))
			return false;
	}
	return json_is_array(json);
}

static const struct field *find_field(const struct schema *schema, const char *name)
{
	for (const struct field *field = schema->fields; field->name; field++)
		if (field->name[0] == name[0] && strcmp(field->name, name) == 0)
			return field;
	return NULL;
}

static bool read_fields(struct reader *reader, const struct schema *schema, json_t *json,
                        void *record)
{
	for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
		reader->field = json_object_iter_key(at);
		const struct field *field = find_field(schema, reader->field);
		if (!field && reader->strict)
			return false;
		if (field && !(field->is_list ? read_list : read_value)(
				     reader, field, json_object_iter_value(at),
				     (char *)record + field->offset))
			return false;
	}
	return json_is_object(json);
}

static bool read_record(bool strict, const struct schema *schema, void *record, const char *json,
                        size_t length, struct error *err)
{
	record_clear(schema, record);
	json_error_t problem;
	json_t *tree = json_loadb(json, length, 0, &problem);
	if (!tree)
		return failure(err, "damaged record: %s", problem.text);
	struct reader reader = { .strict = strict, .field = "" };
	bool done = read_fields(&reader, schema, tree, record);
	if (!done) {
		error_set(err, ERROR_FAILED, "a record's field '%s' is not understood",
		          reader.field);
		record_clear(schema, record);
	}
	json_decref(tree);
	return done;
}

bool record_read(const struct schema *schema, void *record, const char *json, size_t length,
                 struct error *err)
{
	return read_record(false, schema, record, json, length, err);
}

bool record_read_strictly(const struct schema *schema, void *record, const char *json,
                          size_t length, struct error *err)
{
	return read_record(true, schema, record, json, length, err);
}
