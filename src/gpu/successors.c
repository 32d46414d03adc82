#include "gpu/successors.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/units.h"

#include <unistd.h>

/* How long a script may take to start its next run. */
#define LONGEST_PAUSE (30 * SECONDS)

struct departure {
	int gpu;
	struct process_id parent;
	struct process_id launcher; /* If the run is one, such as torchrun, it must end first. */
	char *program;
	int64_t seen_ticks; /* A child that is older than this ran beside it, not after it. */
	int64_t left;
	struct tenant successor; /* Its pid is 0 until one is found. */
};

static void forget(struct departures *departures, struct departure *departure)
{
	free(departure->program);
	tenant_clear(&departure->successor);
	vector_remove(departures, departure);
}

/* Takes the process of this generation for a run, and its parent for the script. */
static void add_run(struct departures *departures, int gpu, const struct tenant *tenant,
                    size_t generation, int64_t now)
{
	const struct process_id *run = &tenant->process.lineage.items[generation],
				*parent = run + 1;
	const char *program = tenant->programs.items[generation];
	vector_each (earlier, departures) {
		if (earlier->gpu == gpu && proc_same(earlier->parent, *parent) &&
		    text_equal(earlier->program, program)) {
			forget(departures, earlier);
			break;
		}
	}
	struct departure departure = {
		.gpu = gpu,
		.parent = *parent,
		.launcher = generation > 0 ? *run : (struct process_id){ 0 },
		.program = xstrdup(program),
		/* The driver can list a process for a while after its parent has moved on. */
		.seen_ticks = MAX((tenant->seen - SECONDS) * sysconf(_SC_CLK_TCK) / SECONDS,
		                  run->start_ticks + 1),
		.left = now,
		.successor = tenant_new(),
	};
	vector_push(departures, departure);
}

void departures_add(struct departures *departures, int gpu, const struct tenant *tenant,
                    int64_t now)
{
	if (tenant->process.graphics)
		return;
	for (size_t i = 0; i < tenant->programs.count && i + 1 < tenant->process.lineage.count; i++)
		if (*tenant->programs.items[i])
			add_run(departures, gpu, tenant, i, now);
}

/* False if the kernel keeps no such lists. */
static bool read_listed_children(pid_t parent, struct processes *children)
{
	cleanup_strings struct strings threads = { 0 };
	fs_list(format_label("/proc/%d/task", parent).text, &threads);
	vector_each (thread, &threads) {
		cleanup_free char *list = fs_read_small(
			format_label("/proc/%d/task/%s/children", parent, *thread).text);
		if (!list)
			return false;
		struct process child;
		for (char *cursor = list; *cursor >= ' ';)
			if (proc_read((pid_t)strtol(cursor, &cursor, 10), &child))
				vector_push(children, child);
	}
	return true;
}

/* It counts if a descendant is, as with a launcher and its workers. */
static bool is_on_a_gpu(const struct reading *reading, struct process_id id)
{
	vector_each (gpu, &reading->gpus)
		vector_each (process, &gpu->processes)
			if (process_ids_contain(&process->lineage, id))
				return true;
	return false;
}

static bool is_sequel(const struct tenant *child, const struct departure *departure)
{
	if (!departure->launcher.pid)
		return child->programs.count > 0 &&
		       text_equal(child->programs.items[0], departure->program);
	cleanup_free char *name = tenant_launcher_name(child->process.pid, departure->parent.pid);
	return text_equal(name, departure->program);
}

/* Prefers one that has yet to reach a GPU, as a script may start several at a time. */
static void find_successor(struct departure *departure, const struct reading *reading)
{
	cleanup_vector struct processes candidates = { 0 };
	if (!read_listed_children(departure->parent.pid, &candidates))
		proc_read_all(&candidates);
	vector_each (child, &candidates) {
		if (child->parent != departure->parent.pid || child->state == 'Z' ||
		    child->id.start_ticks < departure->seen_ticks)
			continue;
		LOCAL(tenant, found);
		if (!tenant_look_up(child->id.pid, &found) || !is_sequel(&found, departure))
			continue;
		tenant_clear(&departure->successor);
		departure->successor = tenant_copy(&found);
		if (!is_on_a_gpu(reading, child->id))
			return;
	}
}

/* False once there is nothing more to wait for. */
static bool follow(struct departure *departure, struct reading *reading, int64_t now)
{
	const struct gpu_process *next = &departure->successor.process;
	if (next->pid && !proc_is_alive(next->lineage.items[0]))
		tenant_clear(&departure->successor);
	if (!next->pid) {
		if (now - departure->left > LONGEST_PAUSE || !proc_is_alive(departure->parent))
			return false;
		if (!departure->launcher.pid || !proc_is_alive(departure->launcher))
			find_successor(departure, reading);
		if (!next->pid)
			return true;
	}
	if (is_on_a_gpu(reading, next->lineage.items[0]))
		return false;
	vector_push(&reading->gpus.items[departure->gpu].successors, gpu_process_copy(next));
	return true;
}

void departures_follow(struct departures *departures, struct reading *reading, int64_t now)
{
	for (size_t i = departures->count; i-- > 0;)
		if (!follow(&departures->items[i], reading, now))
			forget(departures, &departures->items[i]);
}
