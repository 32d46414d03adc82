#include "ipc/call.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "ipc/client.h"
#include "ipc/dial.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#define SEND_SIZE 65536
#define MOST_TRIES 50

enum outcome {
	ANSWERED,
	FAILED,
	CUT_OFF,
	OUTDATED, /* The daemon is older than we are. */
};

static bool flush(int fd, struct buffer *out)
{
	for (size_t done = 0; done < out->length;) {
		ssize_t sent = send(fd, out->data + done, out->length - done, MSG_NOSIGNAL);
		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EINTR)
			return false;
	}
	buffer_resize(out, 0);
	return true;
}

static bool send_record(int fd, struct buffer *out, const char *tag, const struct schema *schema,
                        const void *record)
{
	wire_add(out, tag, schema, record);
	return out->length < SEND_SIZE || flush(fd, out);
}

/* A failure shows when the answer is read, which may also tell its cause. */
static void send_request(int fd, const struct call *call)
{
	cleanup_buffer struct buffer out = { 0 };
	wire_add(&out, "hello", &greeting_schema, &(struct greeting){ .protocol = PROTOCOL });
	wire_add(&out, call->operation->tag, call->operation->request, call->request);
	if (call->specs) {
		vector_each (passage, call->passages)
			if (!send_record(fd, &out, "passage", &passage_schema, passage))
				return;
		vector_each (spec, call->specs)
			if (!send_record(fd, &out, "spec", &spec_schema, spec))
				return;
		wire_add(&out, "end", &nothing_schema, &(struct nothing){ 0 });
	}
	flush(fd, &out);
}

static bool visit_item(const struct call *call, const struct message *message, struct error *err)
{
	const struct schema *schema = call->operation->item;
	if (!schema || !call->visit)
		return true;
	cleanup_free void *item = xmalloc(schema->size);
	record_init(schema, item);
	if (!record_read(schema, item, message->json, message->length, err))
		return false;
	call->visit(item, call->data);
	record_clear(schema, item);
	return true;
}

static enum outcome read_last_message(const struct call *call, const struct message *message,
                                      struct error *err)
{
	const char *json = message->json;
	if (text_equal(message->tag, "done"))
		return record_read(call->operation->reply, call->reply, json, message->length, err)
		               ? ANSWERED
		               : FAILED;

	LOCAL(greeting, greeting);
	LOCAL(complaint, complaint);
	if (text_equal(message->tag, "hello") &&
	    record_read(&greeting_schema, &greeting, json, message->length, err)) {
		error_set(err, ERROR_FAILED,
		          "the daemon is gslot %s, which this gslot " GSLOT_VERSION
		          " cannot talk to; use that version",
		          greeting.version ? greeting.version : "of another version");
		return greeting.protocol < PROTOCOL ? OUTDATED : FAILED;
	}
	if (record_read(&complaint_schema, &complaint, json, message->length, err))
		error_set(err, complaint.code, "%s", complaint.message ? complaint.message : "");
	return FAILED;
}

/* `visited` counts items, so that a second try does not visit the same ones again. */
static enum outcome receive(int fd, const struct call *call, size_t *visited, struct error *err)
{
	CLEANUP(inbox_free) struct inbox inbox = { 0 };
	struct message message;
	for (size_t items = 0;;) {
		while (inbox_take(&inbox, &message)) {
			if (!text_equal(message.tag, "item"))
				return read_last_message(call, &message, err);
			if (++items > *visited && !visit_item(call, &message, err))
				return FAILED;
			*visited = MAX(*visited, items);
		}
		ssize_t got = inbox_fill(&inbox, fd);
		if (got == 0 || (got < 0 && errno != EINTR))
			return CUT_OFF;
		if (got < 0 && call->interruptible) {
			error_set(err, EINTR, "interrupted");
			return FAILED;
		}
	}
}

bool call_daemon(const struct call *call, struct error *err)
{
	size_t visited = 0;
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		cleanup_close int fd = dial_daemon(!call->never_start, err);
		if (fd < 0)
			return false;
		int64_t began = clock_boot();
		send_request(fd, call);
		enum outcome outcome = receive(fd, call, &visited, err);
		if (outcome == ANSWERED || outcome == FAILED)
			return outcome == ANSWERED;
		if (outcome == OUTDATED && (call->never_start || !queue_stop_daemon(err)))
			return false;
		if (clock_boot() - began > 10 * SECONDS) /* A long wait outlives many daemons. */
			tries = 0;
		clock_sleep(tries);
	}
	return failure(err,
	               "the daemon keeps stopping before it answers; 'gslot daemon run' shows why");
}

char *call_token(void)
{
	static unsigned made;
	return xasprintf("%" PRIx64 ".%" PRIx64 ".%x.%x", clock_wall(), clock_boot(), getpid(),
	                 made++);
}
