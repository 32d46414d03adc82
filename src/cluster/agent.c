#include "cluster/agent.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cluster/desk.h"
#include "cluster/spool.h"
#include "model/places.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>

struct service {
	int link;
	int lock;
	struct inbox inbox;
	struct desk *desk;
};

/*
 * Waits for the agent of an earlier daemon, which may be in the middle of a submission that we
 * would look for too soon. The lock is not in the spool, since shared file systems may have none.
 */
static bool take_over(struct service *service, const char *cluster, struct error *err)
{
	cleanup_free char *path =
		xasprintf("%s/%s.%s.lock", places()->socket_folder, places()->queue, cluster);
	service->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (service->lock < 0 || flock(service->lock, LOCK_EX) < 0)
		return failure_errno(err, "cannot lock %s", path);
	spool_sweep();
	return true;
}

static bool obey(struct service *service, const struct message *message, struct error *err)
{
	if (text_equal(message->tag, TAG_ORDER)) {
		LOCAL(order, order);
		if (!record_read_strictly(&order_schema, &order, message->json, message->length,
		                          err) ||
		    (service->lock < 0 && !take_over(service, order.profile.name, err)))
			return false;
		desk_take(service->desk, &order);
		return true;
	}
	LOCAL(ticket, ticket);
	if (!record_read_strictly(&ticket_schema, &ticket, message->json, message->length, err))
		return false;
	if (text_equal(message->tag, TAG_CANCEL))
		desk_cancel(service->desk, &ticket);
	else if (text_equal(message->tag, TAG_FORGET))
		desk_forget(service->desk, &ticket);
	return true;
}

/* Waits until `due`, and then hears all that has come: a cancel may follow its order. */
static bool listen_until(struct service *service, int64_t due, struct error *err)
{
	struct pollfd link = { service->link, POLLIN };
	while (poll(&link, 1, clock_poll_timeout(due)) > 0) {
		if (inbox_fill(&service->inbox, service->link) <= 0)
			return false;
		for (struct message message; inbox_take(&service->inbox, &message); due = 0)
			if (!obey(service, &message, err))
				return false;
	}
	return true;
}

static void report_progress(struct service *service)
{
	cleanup_buffer struct buffer news = { 0 };
	desk_report(service->desk, &news);
	fd_write_all(service->link, news.data, news.length); /* Listening finds a closed link. */
}

bool agent_serve(int link, struct error *err)
{
	sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	struct service service = { .link = link, .lock = -1, .desk = desk_new() };
	err->code = 0;
	for (int64_t due = NEVER; listen_until(&service, due, err);) {
		report_progress(&service);
		due = desk_work(service.desk);
		report_progress(&service);
	}
	desk_free(service.desk);
	inbox_free(&service.inbox);
	close_fd(&service.lock);
	return err->code == 0;
}

bool agent_start(struct agent *agent, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return failure_errno(err, "cannot start the cluster's agent");
	cleanup_close int own = ends[0], other = ends[1];
	if (spawn_helper("_cluster", other, err) < 0)
		return false;
	fcntl(own, F_SETFL, O_NONBLOCK);
	*agent = (struct agent){ .link = take_fd(&own) };
	return true;
}

static void flush(struct agent *agent)
{
	if (agent->link < 0 || agent->outbox.length == 0)
		return;
	ssize_t sent = send(agent->link, agent->outbox.data, agent->outbox.length, MSG_NOSIGNAL);
	if (sent > 0)
		buffer_consume(&agent->outbox, (size_t)sent);
}

void agent_stop(struct agent *agent)
{
	flush(agent);
	close_fd(&agent->link);
	inbox_free(&agent->inbox);
	buffer_free(&agent->outbox);
}

void agent_tell(struct agent *agent, const char *tag, const struct schema *schema,
                const void *record)
{
	wire_add(&agent->outbox, tag, schema, record);
}

short agent_events(const struct agent *agent)
{
	return agent->outbox.length ? POLLIN | POLLOUT : POLLIN;
}

bool agent_exchange(struct agent *agent)
{
	flush(agent);
	ssize_t got = inbox_fill(&agent->inbox, agent->link);
	return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

bool agent_take(struct agent *agent, struct progress *progress)
{
	struct error ignored;
	for (struct message message; inbox_take(&agent->inbox, &message);)
		if (text_equal(message.tag, TAG_PROGRESS) &&
		    record_read(&progress_schema, progress, message.json, message.length, &ignored))
			return true;
	return false;
}
