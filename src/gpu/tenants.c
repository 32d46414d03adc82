#include "gpu/tenants.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "gpu/worker.h"

#include <string.h>
#include <unistd.h>

#define LONGEST_LINEAGE 256
#define LONGEST_COMMAND 4096
#define MOST_LAUNCHERS 4
#define NAME_PATIENCE 300

DEFINE_SCHEMA(tenant, FIELD_STRUCT(tenant, process, gpu_process), FIELD(tenant, programs),
              FIELD(tenant, seen));

static char *command_of(pid_t pid, size_t most_words)
{
	cleanup_strings struct strings words = { 0 };
	proc_arguments(pid, &words);
	while (words.count > most_words)
		free(words.items[--words.count]);
	return strings_join(&words, " ");
}

/* One `bash -c` or subshell looks like the next, whatever they go on to do. */
char *tenant_launcher_name(pid_t pid, pid_t parent)
{
	cleanup_free char *own = command_of(pid, SIZE_MAX);
	cleanup_free char *parents = command_of(parent, SIZE_MAX);
	cleanup_free char *name = command_of(pid, 2);
	bool anonymous =
		text_equal(own, parents) || text_ends(name, " -c") || text_ends(name, " -lc");
	return xstrdup(anonymous ? "" : name);
}

/* A session's leader is a login, not a run: the next one that sshd or tmux starts is no sequel. */
static void name_launchers(struct tenant *tenant)
{
	const struct process_ids *lineage = &tenant->process.lineage;
	for (size_t i = 1; i < lineage->count && i <= MOST_LAUNCHERS; i++) {
		pid_t pid = lineage->items[i].pid;
		if (getsid(pid) == pid || i + 1 == lineage->count)
			return;
		vector_push(&tenant->programs,
		            tenant_launcher_name(pid, lineage->items[i + 1].pid));
	}
}

bool tenant_look_up(pid_t pid, struct tenant *tenant)
{
	struct gpu_process *process = &tenant->process;
	struct process ancestor = { .parent = pid };
	while (ancestor.parent > 0 && process->lineage.count < LONGEST_LINEAGE &&
	       proc_read(ancestor.parent, &ancestor))
		vector_push(&process->lineage, ancestor.id);
	if (process->lineage.count == 0)
		return false;
	process->pid = pid;
	process->uid = proc_owner(pid);

	cleanup_strings struct strings arguments = { 0 };
	proc_arguments(pid, &arguments);
	if (arguments.count > 0) {
		cleanup_free char *command = strings_join(&arguments, " ");
		process->command = xstrndup(command, strnlen(command, LONGEST_COMMAND));
		strings_add(&tenant->programs, arguments.items[0]);
		name_launchers(tenant);
	}
	return true;
}

/* The driver goes on listing a process for a moment after /proc has forgotten it. */
static bool take_known(struct tenants *tenants, pid_t pid, struct tenant *taken)
{
	vector_each (tenant, tenants) {
		if (tenant->process.pid != pid)
			continue;
		struct process now;
		if (proc_read(pid, &now) && !proc_same(now.id, tenant->process.lineage.items[0]))
			return false;
		*taken = *tenant;
		vector_remove(tenants, tenant);
		return true;
	}
	return false;
}

void tenants_update(struct tenants *tenants, struct gpu_processes *processes,
                    struct tenants *departed)
{
	struct tenants present = { 0 };
	vector_each (process, processes) {
		struct tenant tenant = tenant_new();
		if (!take_known(tenants, process->pid, &tenant) &&
		    !tenant_look_up(process->pid, &tenant)) {
			/* Some drivers give 0 for a process of another container. */
			if (process->mem_mib == 0)
				process->mem_mib = UNKNOWN;
			continue;
		}
		tenant.seen = clock_boot();
		tenant.process.mem_mib = process->mem_mib;
		tenant.process.graphics = process->graphics;
		*process = gpu_process_copy(&tenant.process);
		vector_push(&present, tenant);
	}
	vector_each (tenant, tenants)
		vector_push(departed, *tenant);
	vector_free(tenants);
	*tenants = present;
}

struct account {
	int64_t uid;
	_Atomic(char *) name;
};

static void look_up_name(void *data)
{
	struct account *account = data;
	account->name = proc_user_name(account->uid);
}

static const char *account_name(int64_t uid)
{
	static VECTOR(struct account *) accounts;
	static struct worker *worker;
	vector_each (account, &accounts)
		if ((*account)->uid == uid)
			return (*account)->name;

	if (!worker)
		worker = worker_new();
	if (!worker_await(worker, 0))
		return NULL;
	struct account *account = xcalloc(1, sizeof *account);
	account->uid = uid;
	vector_push(&accounts, account);
	worker_start(worker, look_up_name, account);
	worker_await(worker, clock_boot() + NAME_PATIENCE);
	return account->name;
}

char *tenant_user_name(int64_t uid)
{
	if (uid == UNKNOWN)
		return NULL;
	const char *name = account_name(uid);
	return xstrdup(name ? name : format_integer(uid).text);
}
