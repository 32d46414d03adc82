#include "gpu/survey.h"

#include "gpu/successors.h"
#include "gpu/worker.h"

#define SHORTEST_WAIT (2 * SECONDS)
#define LONGEST_START (30 * SECONDS) /* Without persistence mode, waking a GPU takes seconds. */
#define RETRY_AFTER (5 * MINUTES)
#define NO_GPU_HOLDS (5 * SECONDS)

/* One GPU. While its worker is busy, only `worker` and `identity` may be touched. */
struct post {
	struct worker *worker;
	struct gpu_reading identity;

	const struct backend *backend;
	struct device *device;
	bool for_display;
	struct gpu_reading reading;
	struct tenants tenants, departed;
};

/* The driver as a whole, under the same rule. */
struct driver {
	struct worker *worker;

	const struct backend *backend;
	struct reading reading; /* With no GPUs. */
	int count;
	int64_t opened;
};

struct survey {
	struct driver driver;
	VECTOR(struct post) posts; /* Never grows once the workers run. */
	struct departures departures;
	int64_t began;
	bool awake;      /* Some GPU has answered. */
	int64_t slowest; /* Of the calls that have lately returned. */
};

struct survey *survey_new(const struct backend *backend)
{
	struct survey *survey = xcalloc(1, sizeof *survey);
	survey->driver = (struct driver){ worker_new(), backend, reading_new() };
	survey->began = clock_boot();
	return survey;
}

static void ask_driver(void *data)
{
	struct driver *driver = data;
	struct reading *reading = &driver->reading;
	if (reading->driver == DRIVER_NO_GPU && clock_boot() - driver->opened > NO_GPU_HOLDS)
		reading_clear(reading);
	if (reading->driver == DRIVER_BROKEN && !reading->fault) {
		driver->opened = clock_boot();
		driver->backend->open(reading);
	}
	if (reading->driver == DRIVER_WORKING)
		driver->count = driver->backend->count(reading);
}

/* A copy of what cannot change. */
static struct gpu_reading identity_of(const struct gpu_reading *gpu)
{
	struct gpu_reading identity = gpu_reading_new();
	identity.index = gpu->index;
	identity.uuid = xstrdup(gpu->uuid);
	identity.name = xstrdup(gpu->name);
	identity.pci_address = xstrdup(gpu->pci_address);
	identity.capability = gpu->capability;
	identity.total_mib = gpu->total_mib;
	identity.usable_mib = gpu->usable_mib;
	return identity;
}

static void replace_with_identity(struct gpu_reading *slot, const struct gpu_reading *gpu)
{
	struct gpu_reading identity = identity_of(gpu);
	gpu_reading_clear(slot);
	*slot = identity;
}

static void ask_gpu(void *data)
{
	struct post *post = data;
	replace_with_identity(&post->reading, &post->reading);
	post->backend->read(post->device, post->for_display, &post->reading);
	tenants_update(&post->tenants, &post->reading.processes, &post->departed);
}

static void set_up_posts(struct survey *survey)
{
	const struct backend *backend = survey->driver.backend;
	for (int index = 0; index < survey->driver.count; index++) {
		struct post post = {
			.worker = worker_new(),
			.identity = gpu_reading_new(),
			.backend = backend,
			.device = backend->device(index),
			.reading = gpu_reading_new(),
		};
		post.identity.index = post.reading.index = index;
		vector_push(&survey->posts, post);
	}
}

/* True if the worker is free. How long it took tells a slow driver from a hung one. */
static bool has_returned(struct survey *survey, struct worker *worker, int64_t deadline)
{
	if (!worker_await(worker, deadline))
		return false;
	survey->slowest = MAX(survey->slowest, worker_duration(worker));
	return true;
}

static bool answers_in_time(struct survey *survey, struct worker *worker)
{
	int64_t patience = MIN(MAX(3 * survey->slowest, SHORTEST_WAIT), SURVEY_LONGEST_WAIT);
	return has_returned(survey, worker, clock_boot() + patience - worker_duration(worker));
}

/* What a late call brings back is stale, so each free worker is asked anew. */
static void ask_gpus(struct survey *survey, bool for_display)
{
	vector_each (post, &survey->posts) {
		if (has_returned(survey, post->worker, 0)) {
			post->for_display = for_display;
			worker_start(post->worker, ask_gpu, post);
		}
	}
}

static bool is_starting(const struct survey *survey)
{
	return !survey->awake && clock_boot() - survey->began < LONGEST_START;
}

static enum survey_outlook outlook_of_hang(const struct worker *worker)
{
	return worker_duration(worker) > RETRY_AFTER ? SURVEY_OVERDUE : SURVEY_STUCK;
}

static enum survey_outlook report_silent_driver(const struct survey *survey,
                                                struct reading *reading)
{
	reading->starting = is_starting(survey);
	reading->fault = xstrdup(
		reading->starting
			? "the NVIDIA driver has not answered yet; it may be starting, or hung"
			: "the NVIDIA driver is hung: it does not answer");
	return outlook_of_hang(survey->driver.worker);
}

static enum survey_outlook collect_gpu(struct survey *survey, struct post *post,
                                       struct reading *reading)
{
	if (!worker_await(post->worker, 0)) {
		vector_push(&reading->gpus, gpu_reading_copy(&post->identity));
		vector_last(&reading->gpus)->hung = true;
		vector_last(&reading->gpus)->fault = xstrdup(
			reading->starting ? "it has not answered yet; it may be starting, or hung"
					  : "hung: it does not answer");
		return outlook_of_hang(post->worker);
	}
	replace_with_identity(&post->identity, &post->reading);
	vector_push(&reading->gpus, gpu_reading_copy(&post->reading));
	if (!post->reading.fault)
		vector_each (tenant, &post->departed)
			departures_add(&survey->departures, post->reading.index, tenant,
			               clock_boot());
	record_clear_list(&tenant_schema, &post->departed);
	vector_each (tenant, &post->tenants)
		if (!tenant->process.graphics)
			return SURVEY_WATCHING;
	return SURVEY_QUIET;
}

static void name_users(struct gpu_processes *processes)
{
	vector_each (process, processes)
		process->user = tenant_user_name(process->uid);
}

static enum survey_outlook collect_gpus(struct survey *survey, struct reading *reading)
{
	vector_each (post, &survey->posts)
		survey->awake |= answers_in_time(survey, post->worker);
	reading->starting = is_starting(survey);

	enum survey_outlook outlook = SURVEY_QUIET;
	vector_each (post, &survey->posts) {
		enum survey_outlook own = collect_gpu(survey, post, reading);
		outlook = MAX(outlook, own);
	}
	departures_follow(&survey->departures, reading, clock_boot());
	vector_each (gpu, &reading->gpus) {
		name_users(&gpu->processes);
		name_users(&gpu->successors);
	}
	return survey->departures.count > 0 ? MAX(outlook, SURVEY_WATCHING) : outlook;
}

enum survey_outlook survey_take(struct survey *survey, bool for_display, struct reading *reading)
{
	struct driver *driver = &survey->driver;
	survey->slowest = 0;
	if (has_returned(survey, driver->worker, 0))
		worker_start(driver->worker, ask_driver, driver);
	ask_gpus(survey, for_display);
	if (!answers_in_time(survey, driver->worker))
		return report_silent_driver(survey, reading);

	*reading = reading_copy(&driver->reading);
	if (reading->driver != DRIVER_WORKING)
		return reading->driver == DRIVER_BROKEN ? SURVEY_SPENT : SURVEY_QUIET;
	if (survey->posts.count == 0) {
		set_up_posts(survey);
		ask_gpus(survey, for_display);
	}
	return survey->posts.count == (size_t)driver->count ? collect_gpus(survey, reading)
	                                                    : SURVEY_VOID;
}
