/* The requests that concern the daemon or the queue as a whole. */
#include "daemon/attempts.h"
#include "daemon/exchange.h"
#include "daemon/footing.h"

#include <unistd.h>

enum answer answer_pause(struct daemon *daemon, struct exchange *exchange)
{
	const struct pause *pause = exchange->request;
	store_edit_summary(daemon->store)->paused = pause->paused;
	daemon_replan(daemon, false);
	return ANSWER_DONE;
}

enum answer answer_nudge(struct daemon *daemon, struct exchange *exchange)
{
	(void)exchange;
	footing_load_settings(daemon);
	attempts_check_now(daemon);
	return ANSWER_DONE;
}

enum answer answer_greet(struct daemon *daemon, struct exchange *exchange)
{
	struct greeting *greeting = exchange->reply;
	*greeting =
		(struct greeting){ PROTOCOL, xstrdup(GSLOT_VERSION), getpid(), daemon->started_at };
	daemon_warnings(daemon, &greeting->warnings);
	return ANSWER_DONE;
}

enum answer answer_shutdown(struct daemon *daemon, struct exchange *exchange)
{
	daemon->stopping = true;
	return answer_greet(daemon, exchange);
}
