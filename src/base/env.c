#include "base/env.h"

#include <string.h>
#include <unistd.h>

void env_capture(struct strings *env)
{
	for (char **entry = environ; *entry; entry++)
		strings_add(env, *entry);
}

static char **find(const struct strings *env, const char *name)
{
	size_t length = strlen(name);
	vector_each (entry, env)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return entry;
	return NULL;
}

const char *env_get(const struct strings *env, const char *name)
{
	char **entry = find(env, name);
	return entry ? *entry + strlen(name) + 1 : NULL;
}

void env_set(struct strings *env, const char *name, const char *value)
{
	char *entry = xasprintf("%s=%s", name, value); /* First: value may lie in the old entry. */
	env_unset(env, name);
	vector_push(env, entry);
}

void env_unset(struct strings *env, const char *name)
{
	for (char **entry; (entry = find(env, name));) {
		free(*entry);
		vector_remove(env, entry);
	}
}

void env_put(struct strings *env, const char *assignment)
{
	size_t length = strcspn(assignment, "=");
	cleanup_free char *name = xstrndup(assignment, length);
	env_set(env, name, assignment[length] ? assignment + length + 1 : "");
}

const char *env_own(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}
