#include "daemon/notices.h"

#include "base/fs.h"
#include "base/text.h"
#include "notify/courier.h"
#include "sched/cadence.h"

/* More wait for the next turn, so that jobs start in between. */
#define MOST_EVENTS_A_TURN 500

/* Moving a bookmark costs a write to the disk, so over unwanted events it moves only in strides. */
#define BOOKMARK_STRIDE 1000

#define COURIER_PATIENCE (2 * DELIVERY_TIME_LIMIT)
#define PARTING_PATIENCE SECONDS

/* How far a route has got. It is stored under the route's name. */
struct bookmark {
	int64_t after;        /* Nothing up to this event remains to be told. */
	struct strings kinds; /* Those wanted from there on. None while the route is not set. */
};

static DEFINE_SCHEMA(bookmark, FIELD(bookmark, after), FIELD(bookmark, kinds));

/* Each route goes at its own pace, so that one that fails neither delays nor repeats the other. */
struct channel {
	enum route_kind kind;
	uint64_t fingerprint; /* Of the route. */
	struct bookmark bookmark;
	int64_t read; /* The last event that has been looked at. */
	struct digest digest;
	struct cadence cadence;
	int courier; /* While there is one, the digest is its errand and stays as it is. */
	int64_t courier_deadline;
	char *trouble;
};

struct notices {
	struct channel channels[ROUTE_KINDS];
};

static bool is_on(const struct channel *channel)
{
	return channel->bookmark.kinds.count > 0;
}

static bool has_untold(const struct channel *channel)
{
	return channel->digest.topics.count > 0;
}

/* If this fails, the worst is that the next daemon repeats a message. */
static void move_bookmark(struct daemon *daemon, struct channel *channel)
{
	struct error ignored;
	channel->bookmark.after = channel->read;
	store_begin(daemon->store);
	store_put(daemon->store, route_kind_words[channel->kind], &bookmark_schema,
	          &channel->bookmark);
	store_commit(daemon->store, &ignored);
}

static void set_trouble(struct daemon *daemon, struct channel *channel, const struct error *cause)
{
	replace_text(&channel->trouble, cause ? xstrdup(cause->message) : NULL);
	daemon_trouble(daemon, TROUBLE_NOTIFY, NULL);
	for (enum route_kind kind = 0; kind < ROUTE_KINDS; kind++) {
		const char *trouble = daemon->notices->channels[kind].trouble;
		if (!trouble)
			continue;
		struct error err;
		error_set(&err, ERROR_FAILED, "the last notification by %s failed: %s",
		          route_kind_words[kind], trouble);
		daemon_trouble(daemon, TROUBLE_NOTIFY, &err);
	}
}

/* True once it has reached the latest event. */
static bool read_events(struct daemon *daemon, struct channel *channel)
{
	struct error ignored;
	LOCAL(event, event);
	int left = MOST_EVENTS_A_TURN;
	store_begin(daemon->store);
	for (; left > 0 && store_next_event(daemon->store, channel->read, &event); left--) {
		channel->read = event.id;
		if (digest_wants(&channel->bookmark.kinds, &event)) {
			digest_add(&channel->digest, &event);
			cadence_hear(&channel->cadence, &event, clock_boot());
		}
	}
	store_rollback(daemon->store, &ignored);
	return left > 0;
}

static void skip_events(struct daemon *daemon, struct channel *channel)
{
	struct error ignored;
	store_begin(daemon->store);
	channel->read = store_last_event(daemon->store);
	store_rollback(daemon->store, &ignored);
}

static void forget_untold(struct channel *channel)
{
	close_fd(&channel->courier);
	digest_clear(&channel->digest);
	cadence_clear(&channel->cadence);
}

static bool are_same_kinds(const struct strings *a, const struct strings *b)
{
	vector_each (kind, a)
		if (!strings_contain(b, *kind))
			return false;
	return a->count == b->count;
}

/* A change holds from now on, so turning notifications on brings no old news. */
static void follow_settings(struct daemon *daemon, struct channel *channel)
{
	struct route route = route_in(&daemon->settings, channel->kind);
	uint64_t fingerprint = hash_text(hash_text(HASH_START, route.target), route.format);
	if (fingerprint != channel->fingerprint) {
		channel->fingerprint = fingerprint;
		cadence_forgive(&channel->cadence);
		set_trouble(daemon, channel, NULL);
	}

	const struct strings *kinds =
		route.target ? &daemon->settings.notify_on : &(struct strings){ 0 };
	if (are_same_kinds(kinds, &channel->bookmark.kinds))
		return;
	if (!is_on(channel) || kinds->count == 0) {
		forget_untold(channel);
		skip_events(daemon, channel);
	} else if (channel->courier >= 0 || !read_events(daemon, channel)) {
		return;
	}
	strings_free(&channel->bookmark.kinds);
	strings_add_all(&channel->bookmark.kinds, kinds);
	if (!has_untold(channel))
		move_bookmark(daemon, channel);
}

/* A command that failed may have done its work all the same, so only a webhook is tried again. */
static bool may_repeat(const struct channel *channel)
{
	return channel->kind == ROUTE_WEBHOOK;
}

static void conclude(struct daemon *daemon, struct channel *channel, const struct error *err)
{
	close_fd(&channel->courier);
	set_trouble(daemon, channel, err);
	if (err && may_repeat(channel) && cadence_failed(&channel->cadence, clock_boot()))
		return;
	cadence_told(&channel->cadence, clock_boot());
	digest_clear(&channel->digest);
	if (channel->bookmark.after != channel->read)
		move_bookmark(daemon, channel);
}

static void hear_courier(struct daemon *daemon, struct channel *channel)
{
	struct error err;
	bool delivered;
	if (courier_is_done(channel->courier, &delivered, &err)) {
		conclude(daemon, channel, delivered ? NULL : &err);
	} else if (clock_boot() >= channel->courier_deadline) {
		error_set(&err, ETIMEDOUT, "the process that was sending it is stuck");
		conclude(daemon, channel, &err);
	}
}

static void send_courier(struct daemon *daemon, struct channel *channel)
{
	struct error err;
	digest_finish(&channel->digest);
	struct errand errand = { route_in(&daemon->settings, channel->kind), channel->digest };
	channel->courier = courier_start(&errand, &err);
	channel->courier_deadline = clock_boot() + COURIER_PATIENCE;
	if (channel->courier < 0)
		conclude(daemon, channel, &err);
	else if (!may_repeat(channel)) /* The courier goes on even if the daemon does not. */
		move_bookmark(daemon, channel);
}

static int64_t due_time(const struct daemon *daemon, const struct channel *channel)
{
	const struct counts *counts = &store_summary(daemon->store)->counts;
	return cadence_due(&channel->cadence, counts->queued + counts->running == 0);
}

/* Gives the time of its next step. */
static int64_t advance(struct daemon *daemon, struct channel *channel)
{
	if (channel->courier < 0) {
		if (!read_events(daemon, channel))
			return 0;
		if (!has_untold(channel) &&
		    channel->read - channel->bookmark.after >= BOOKMARK_STRIDE)
			move_bookmark(daemon, channel);
		if (clock_boot() >= due_time(daemon, channel))
			send_courier(daemon, channel);
	}
	return channel->courier >= 0 ? channel->courier_deadline : due_time(daemon, channel);
}

bool notices_open(struct daemon *daemon, struct error *err)
{
	daemon->notices = xcalloc(1, sizeof *daemon->notices);
	store_begin(daemon->store);
	for (enum route_kind kind = 0; kind < ROUTE_KINDS; kind++) {
		struct channel *channel = &daemon->notices->channels[kind];
		*channel = (struct channel){ .kind = kind, .courier = -1 };
		store_get(daemon->store, route_kind_words[kind], &bookmark_schema,
		          &channel->bookmark);
		channel->read = channel->bookmark.after;
	}
	if (!store_rollback(daemon->store, err))
		return false;
	notices_step(daemon);
	return true;
}

void notices_step(struct daemon *daemon)
{
	for (enum route_kind kind = 0; kind < ROUTE_KINDS; kind++) {
		struct channel *channel = &daemon->notices->channels[kind];
		if (channel->courier >= 0)
			hear_courier(daemon, channel);
		follow_settings(daemon, channel);
	}
}

void notices_watch(struct daemon *daemon)
{
	for (enum route_kind kind = 0; kind < ROUTE_KINDS; kind++) {
		struct channel *channel = &daemon->notices->channels[kind];
		follow_settings(daemon, channel); /* A client may have had them loaded anew. */
		if (!is_on(channel))
			continue;
		poller_wake_at(&daemon->poller, advance(daemon, channel));
		poller_watch(&daemon->poller, channel->courier, POLLIN);
	}
}

void notices_close(struct daemon *daemon)
{
	if (!daemon->notices)
		return;
	for (enum route_kind kind = 0; kind < ROUTE_KINDS; kind++) {
		struct channel *channel = &daemon->notices->channels[kind];
		/* Unless we hear that it got through, the next daemon sends it again. */
		struct pollfd courier = { channel->courier, POLLIN };
		if (channel->courier >= 0 && may_repeat(channel) &&
		    poll(&courier, 1, PARTING_PATIENCE) > 0)
			hear_courier(daemon, channel);
		forget_untold(channel);
		strings_free(&channel->bookmark.kinds);
		replace_text(&channel->trouble, NULL);
	}
	free(daemon->notices);
	daemon->notices = NULL;
}
