#include "cluster/target.h"

#include "base/clock.h"
#include "cluster/profile.h"
#include "cluster/script.h"
#include "cluster/site.h"

#define PATIENCE (3 * SECONDS)

void target_clear(struct target *target)
{
	cluster_profile_clear(&target->profile);
}

bool target_find(struct target *target, const struct settings *settings, const char *name,
                 const struct strings *env, bool dry_run, struct error *err)
{
	if (!profile_find(settings, name, &target->profile, err))
		return false;
	target->dialect = dialect_named(target->profile.kind);
	struct site site;
	if (site_open(&site, target->profile.kind, env, PATIENCE, err)) {
		target->dialect = site.dialect;
		site_close(&site);
	} else if (dry_run ? !target->dialect : err->code == ERROR_REFUSED) {
		return false;
	}
	return !target->dialect || profile_check(&target->profile, target->dialect, err);
}

char *target_script(const struct target *target, const struct job *job,
                    const struct context *context, const char *passages)
{
	cleanup_free char *name = ticket_name(&job->spec, (uint64_t)clock_wall());
	const struct order borrowed = {
		.ticket = { job->id, name },
		.launch = { job->id, 1, job->spec, *context, (char *)passages, job->log },
		.profile = target->profile,
	};
	return script_write(&borrowed, target->dialect);
}
