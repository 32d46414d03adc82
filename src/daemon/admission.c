#include "daemon/admission.h"

#include "base/clock.h"
#include "base/units.h"
#include "daemon/footing.h"
#include "daemon/txn.h"
#include "sched/lane.h"
#include "store/gates.h"
#include "store/select.h"

bool admission_make_gate(struct daemon *daemon, const struct selection *selection,
                         enum gate_kind kind, int *gate, struct error *err)
{
	*gate = 0;
	if (selection_is_empty(selection))
		return true;
	cleanup_vector struct id_ranges inputs = { 0 };
	if (!store_select(daemon->store, selection, &inputs, err))
		return refuse(err, "--after%s: %s", kind == GATE_AFTER ? "" : "-any", err->message);
	*gate = store_add_gate(daemon->store, kind, &inputs, 0);
	return true;
}

bool admission_assign_log(struct daemon *daemon, struct job *job, struct error *err)
{
	if (job->spec.kind == KIND_RUN)
		return true;
	if (job->spec.log_parts.count == 0) {
		replace_text(&job->log, footing_log_path(daemon, job->id));
		return true;
	}
	struct label id = format_integer(job->id - job->spec.array_offset);
	replace_text(&job->log, strings_join(&job->spec.log_parts, id.text));
	int64_t rival = store_log_rival(daemon->store, job);
	return !rival ||
	       refuse(err, "two jobs would write to %s (the other is job %s); put {id} in --log",
	              job->log, format_integer(rival).text);
}

static int64_t find_batch(struct store *store, const struct submission *submission)
{
	if (submission->options.batch)
		return store_find_batch(store, submission->options.batch);
	return submission->only_new ? store_find_batch_by_source(store, submission->source_key) : 0;
}

static bool join_batch(struct admission *admission, struct error *err)
{
	const struct submission *submission = admission->submission;
	const struct job_options *options = &submission->options;
	struct store *store = admission->daemon->store;
	int64_t id = find_batch(store, submission);
	if (id && submission->only_new) {
		store_load_fingerprints(store, id, &admission->known);
	} else if (id && options->chain) {
		cleanup_vector struct id_ranges members = { 0 };
		store_select_batch(store, id, 0, &members);
		admission->previous_job = members.count ? vector_last(&members)->last : 0;
	} else if (!id && (options->batch || submission->batch_stem)) {
		cleanup_free char *name = options->batch
		                                  ? xstrdup(options->batch)
		                                  : store_fresh_name(store, submission->batch_stem);
		id = store_add_batch(store, name, submission->source_key);
	}
	if (!store_batch(store, id))
		return (!options->chain && !options->parallel && !options->stagger) ||
		       refuse(err,
		              "--chain, --parallel and --stagger are for a batch; name one with -b, or give a list or a sweep");
	admission->batch = id;
	admission->receipt->batch = xstrdup(store_batch(store, id)->name);
	txn_set_pace(admission->daemon, id, options);
	return true;
}

bool admission_begin(struct admission *admission, struct error *err)
{
	struct daemon *daemon = admission->daemon;
	const struct submission *submission = admission->submission;
	if (!submission->context.cwd)
		return refuse(err, "the current folder no longer exists; cd to one that does");
	admission->context = store_add_context(daemon->store, &submission->context);
	admission->receipt->first_id = store_summary(daemon->store)->last_id + 1;
	return admission_make_gate(daemon, &submission->options.after, GATE_AFTER,
	                           &admission->after, err) &&
	       admission_make_gate(daemon, &submission->options.after_any, GATE_AFTER_ANY,
	                           &admission->after_any, err) &&
	       join_batch(admission, err);
}

/* From its number in the submission to its id in the store. */
static bool renumber_passage(const struct admission *admission, int64_t *passage, struct error *err)
{
	if (*passage < 0 || (size_t)*passage > admission->passages.count)
		return refuse(err, "the submission names a passage that it does not hold");
	if (*passage)
		*passage = admission->passages.items[*passage - 1];
	return true;
}

bool admission_add_passage(struct admission *admission, struct passage *passage, struct error *err)
{
	if (!renumber_passage(admission, &passage->parent, err))
		return false;
	int64_t id = store_add_passage(admission->daemon->store, admission->context, passage);
	vector_push(&admission->passages, id);
	return true;
}

/* Uses up the earliest job of the batch that has this fingerprint, and gives its id; or 0. */
static int64_t match_known(struct fingerprints *known, int64_t value)
{
	size_t low = 0, high = known->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct fingerprint *at = &known->items[middle];
		if (at->value < value || (at->value == value && at->job == 0))
			low = middle + 1;
		else
			high = middle;
	}
	if (low == known->count || known->items[low].value != value)
		return 0;
	int64_t job = known->items[low].job;
	known->items[low].job = 0;
	return job;
}

static void enter_stage(struct admission *admission, int stage)
{
	if (stage == admission->stage || admission->stage_jobs.count == 0) {
		admission->stage = stage;
		return;
	}
	id_ranges_normalise(&admission->stage_jobs);
	admission->barrier = store_add_gate(admission->daemon->store, GATE_BARRIER,
	                                    &admission->stage_jobs, admission->barrier);
	admission->stage = stage;
	vector_free(&admission->stage_jobs);
}

static void attach_gates(struct admission *admission, struct job *job)
{
	struct store *store = admission->daemon->store;
	int gates[] = { admission->after, admission->after_any, admission->barrier, 0 };
	if (admission->submission->options.chain && admission->previous_job) {
		struct id_range previous = { admission->previous_job, admission->previous_job };
		gates[3] = store_add_gate(store, GATE_CHAIN,
		                          &(struct id_ranges){ { &previous, 1 } }, 0);
	}
	for (size_t i = 0; i < COUNT_OF(gates); i++)
		if (gates[i])
			store_attach_gate(store, job, gates[i]);
}

static bool add_job(struct admission *admission, struct spec *spec, struct job *job,
                    struct error *err)
{
	struct daemon *daemon = admission->daemon;
	const struct submission *submission = admission->submission;
	job->id = store_summary(daemon->store)->last_id + 1;
	job->parent = submission->parent;
	job->room = submission->room;
	job->batch_id = admission->batch;
	job->batch = xstrdup(admission->receipt->batch);
	job->context_id = admission->context;
	job->cwd = xstrdup(spec->cwd ? spec->cwd : submission->context.cwd);
	job->submitted_at = clock_wall();
	job->client = submission->client;
	job->spec = *spec;
	*spec = spec_new();
	if (!renumber_passage(admission, &job->spec.passage, err) ||
	    !admission_assign_log(daemon, job, err))
		return false;
	attach_gates(admission, job);
	job_enqueue(job);
	bool fails = txn_would_fail(daemon, job);
	txn_save(daemon, job);
	if (fails) /* With no word of its batch's end, which each further job would repeat. */
		txn_note(daemon, job, EVENT_FAILED, job->reason, job->detail);
	if (fails && !admission->has_failed)
		strings_printf(&admission->receipt->notes, "job %s fails at once: %s",
		               format_integer(job->id).text, job->detail);
	admission->has_failed = admission->has_failed || fails;
	return true;
}

bool admission_add_spec(struct admission *admission, struct spec *spec, struct error *err)
{
	struct receipt *receipt = admission->receipt;
	if (receipt->count == MOST_JOBS_AT_ONCE)
		return refuse(err, "one submission can hold %d jobs; split it", MOST_JOBS_AT_ONCE);
	enter_stage(admission, spec->stage);
	LOCAL(job, job);
	job.id = match_known(&admission->known, spec->fingerprint);
	if (job.id)
		receipt->skipped++;
	else if (add_job(admission, spec, &job, err))
		receipt->count++;
	else
		return false;
	admission->previous_job = job.id;
	id_ranges_add(&admission->stage_jobs, job.id, job.id);
	return true;
}

void admission_clear(struct admission *admission)
{
	vector_free(&admission->passages);
	vector_free(&admission->known);
	vector_free(&admission->stage_jobs);
}
