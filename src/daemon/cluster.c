#include "daemon/cluster.h"

#include "base/clock.h"
#include "base/text.h"
#include "cluster/agent.h"
#include "cluster/profile.h"
#include "daemon/cluster_progress.h"
#include "daemon/outcome.h"
#include "daemon/txn.h"
#include "model/places.h"

#define PAUSE_AFTER_FAILURE SECONDS
#define MOST_NEWS 64 /* More waits for the next turn, so that clients are served in between. */

/* A cluster that has attempts, and its agent. */
struct post {
	char *cluster;
	struct agent agent;
	int64_t restart_at;
	bool has_backlog;
};

struct news {
	VECTOR(struct progress);
};

static void news_free(struct news *news)
{
	record_clear_list(&progress_schema, news);
}

static bool serves(const struct post *post, const struct handover *handover)
{
	return text_equal(post->cluster, handover->job.spec.destination.cluster);
}

/* Takes over the job. */
static void follow(struct daemon *daemon, struct job *job)
{
	struct handover *handover = vector_add(&daemon->handovers);
	handover->job = *job;
	*job = job_new();
	vector_each (post, &daemon->posts)
		if (serves(*post, handover))
			return;
	struct post *post = xcalloc(1, sizeof *post);
	post->cluster = xstrdup(handover->job.spec.destination.cluster);
	post->agent.link = -1;
	vector_push(&daemon->posts, post);
}

bool cluster_recover(struct daemon *daemon, struct error *err)
{
	CLEANUP(jobs_free) struct jobs jobs = { 0 };
	txn_begin(daemon);
	store_cluster_jobs(daemon->store, &jobs);
	if (!txn_commit(daemon, err))
		return false;
	vector_each (job, &jobs)
		follow(daemon, job);
	return true;
}

static void open_attempt(struct daemon *daemon, struct job *job)
{
	outcome_open_attempt(daemon, job);
	int64_t unique[] = { job->id, job->last.number, job->last.started_at };
	uint64_t seed = hash_text(hash_bytes(HASH_START, unique, sizeof unique), places()->queue);
	job->last.cluster_name = ticket_name(&job->spec, seed);
	job->last.started_at = 0;
	cleanup_free char *detail =
		xasprintf("about to be submitted to %s", job->spec.destination.cluster);
	job_set_state(job, JOB_QUEUED, REASON_CLUSTER, detail);
	txn_save(daemon, job);
}

bool cluster_hand_over(struct daemon *daemon, struct error *err)
{
	CLEANUP(jobs_free) struct jobs jobs = { 0 };
	size_t kept = 0;
	vector_each (start, &daemon->plan.starts) {
		if (start->on_cluster)
			vector_push(&jobs, (struct job){ .id = start->job });
		else
			daemon->plan.starts.items[kept++] = *start;
	}
	daemon->plan.starts.count = kept;
	if (jobs.count == 0)
		return true;

	txn_begin(daemon);
	vector_each (job, &jobs)
		if (store_load_job(daemon->store, job->id, job))
			open_attempt(daemon, job);
	if (!txn_commit(daemon, err))
		return false;
	vector_each (job, &jobs)
		follow(daemon, job);
	return true;
}

static bool is_to_stop(const struct job *job)
{
	return job->last.stopping || job->last.withdrawn;
}

/* Within a transaction. A job that has been submitted is followed even without its profile. */
static void give_order(struct daemon *daemon, struct post *post, struct handover *handover)
{
	const struct job *job = &handover->job;
	struct error missing;
	LOCAL(order, order);
	if (!outcome_describe_launch(daemon, job, &order.launch))
		return;
	if (!profile_find(&daemon->settings, post->cluster, &order.profile, &missing))
		order.refusal = xstrdup(missing.message);
	order.ticket = (struct ticket){ job->id, xstrdup(job->last.cluster_name) };
	order.cluster_id = xstrdup(job->last.cluster_id);
	order.stopping = handover->cancelled = is_to_stop(job);
	agent_tell(&post->agent, TAG_ORDER, &order_schema, &order);
	handover->ordered = true;
}

static bool needs_telling(const struct post *post, const struct handover *handover)
{
	return (!handover->ordered || (is_to_stop(&handover->job) && !handover->cancelled)) &&
	       serves(post, handover);
}

static bool brief(struct daemon *daemon, struct post *post, struct error *err)
{
	bool begun = false;
	vector_each (handover, &daemon->handovers) {
		if (!needs_telling(post, handover))
			continue;
		if (handover->ordered) {
			struct ticket ticket = { handover->job.id,
				                 handover->job.last.cluster_name };
			agent_tell(&post->agent, TAG_CANCEL, &ticket_schema, &ticket);
			handover->cancelled = true;
			continue;
		}
		if (!begun)
			txn_begin(daemon);
		begun = true;
		give_order(daemon, post, handover);
	}
	return !begun || txn_commit(daemon, err);
}

/* The next agent is given every order again, and so tells everything again. */
static void abandon(struct daemon *daemon, struct post *post, const struct error *err)
{
	daemon_trouble(daemon, TROUBLE_CLUSTER, err);
	buffer_free(&post->agent.outbox);
	agent_stop(&post->agent);
	post->restart_at = clock_boot() + PAUSE_AFTER_FAILURE;
	post->has_backlog = false;
	vector_each (handover, &daemon->handovers)
		if (serves(post, handover))
			handover->ordered = false;
}

static struct handover *find_handover(const struct daemon *daemon, const struct ticket *ticket)
{
	vector_each (handover, &daemon->handovers)
		if (handover->job.id == ticket->job &&
		    text_equal(handover->job.last.cluster_name, ticket->name))
			return handover;
	return NULL;
}

/* Together, since one survey can change why a thousand jobs wait. */
static bool note_all(struct daemon *daemon, const struct news *news, struct error *err)
{
	txn_begin(daemon);
	vector_each (progress, news)
		if (find_handover(daemon, &progress->ticket))
			cluster_note_progress(daemon, progress);
	if (!txn_commit(daemon, err))
		return false;
	vector_each (progress, news) {
		struct handover *handover = find_handover(daemon, &progress->ticket);
		if (!handover)
			continue;
		replace_text(&handover->job.last.cluster_id, xstrdup(progress->cluster_id));
		handover->job.last.started_at = progress->started_at;
	}
	daemon->generation++;
	return true;
}

static bool finish(struct daemon *daemon, struct post *post, const struct progress *progress,
                   struct error *err)
{
	struct handover *handover = find_handover(daemon, &progress->ticket);
	if (!handover)
		return true;
	if (!cluster_record_result(daemon, handover->job.id, &progress->result, err))
		return false;
	agent_tell(&post->agent, TAG_FORGET, &ticket_schema, &progress->ticket);
	job_clear(&handover->job);
	vector_remove(&daemon->handovers, handover);
	daemon_replan(daemon, false);
	return true;
}

static bool hear(struct daemon *daemon, struct post *post, struct error *err)
{
	if (!post->has_backlog && !agent_exchange(&post->agent))
		return failure(err, "the agent for %s has ended, and is started again",
		               post->cluster);
	CLEANUP(news_free) struct news news = { 0 };
	for (struct progress progress = progress_new();
	     news.count < MOST_NEWS && agent_take(&post->agent, &progress);
	     progress = progress_new())
		vector_push(&news, progress);
	post->has_backlog = news.count == MOST_NEWS;
	if (news.count == 0)
		return true;
	if (!note_all(daemon, &news, err))
		return false;
	vector_each (progress, &news)
		if (progress->result.ended_at && !finish(daemon, post, progress, err))
			return false;
	daemon_trouble(daemon, TROUBLE_CLUSTER, NULL);
	return true;
}

void cluster_step(struct daemon *daemon)
{
	struct error err;
	vector_each (each, &daemon->posts) {
		struct post *post = *each;
		if ((post->has_backlog || poller_is_ready(&daemon->poller, post->agent.link)) &&
		    !hear(daemon, post, &err))
			abandon(daemon, post, &err);
	}
}

/* Learns which have been cancelled or withdrawn. */
static void reload(struct daemon *daemon)
{
	struct error tried_again_later;
	txn_begin(daemon);
	LOCAL(job, stored);
	vector_each (handover, &daemon->handovers) {
		if (handover->cancelled ||
		    !store_load_job(daemon->store, handover->job.id, &stored))
			continue;
		handover->job.last.stopping = stored.last.stopping;
		handover->job.last.withdrawn = stored.last.withdrawn;
	}
	daemon->handovers_outdated = !txn_commit(daemon, &tried_again_later);
}

static bool has_work(const struct daemon *daemon, const struct post *post)
{
	vector_each (handover, &daemon->handovers)
		if (serves(post, handover))
			return true;
	return post->agent.outbox.length > 0;
}

static void post_free(struct post *post)
{
	agent_stop(&post->agent);
	free(post->cluster);
	free(post);
}

static void watch_post(struct daemon *daemon, struct post *post)
{
	struct error err;
	if (clock_boot() >= post->restart_at &&
	    ((post->agent.link < 0 && !agent_start(&post->agent, &err)) ||
	     !brief(daemon, post, &err)))
		abandon(daemon, post, &err);
	poller_watch(&daemon->poller, post->agent.link, agent_events(&post->agent));
	if (post->agent.link < 0 || post->has_backlog)
		poller_wake_at(&daemon->poller, post->restart_at);
}

void cluster_watch(struct daemon *daemon)
{
	if (daemon->handovers_outdated && daemon->handovers.count > 0)
		reload(daemon);
	for (size_t i = daemon->posts.count; i-- > 0;) {
		struct post **post = &daemon->posts.items[i];
		if (has_work(daemon, *post)) {
			watch_post(daemon, *post);
		} else {
			post_free(*post);
			vector_remove(&daemon->posts, post);
		}
	}
}

void cluster_close(struct daemon *daemon)
{
	vector_each (post, &daemon->posts)
		post_free(*post);
	vector_each (handover, &daemon->handovers)
		job_clear(&handover->job);
	vector_free(&daemon->posts);
	vector_free(&daemon->handovers);
}
