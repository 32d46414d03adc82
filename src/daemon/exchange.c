#include "daemon/exchange.h"

#include "base/clock.h"
#include "daemon/observe.h"

void exchange_send(struct exchange *exchange, const void *item)
{
	wire_add(&exchange->out, "item", exchange->operation->item, item);
}

bool exchange_can_wait(struct exchange *exchange, int64_t patience)
{
	int64_t deadline =
		patience < NEVER - exchange->arrived_at ? exchange->arrived_at + patience : NEVER;
	exchange->retry_at = MIN(exchange->retry_at, deadline);
	return clock_boot() < deadline;
}

bool exchange_awaits_reading(struct daemon *daemon, struct exchange *exchange)
{
	if (!exchange->ticket)
		exchange->ticket = observe_ask(daemon, true);
	return !exchange_has_reading(daemon, exchange) &&
	       exchange_can_wait(exchange, READING_PATIENCE);
}

bool exchange_has_reading(const struct daemon *daemon, const struct exchange *exchange)
{
	return exchange->ticket && observe_has(daemon, exchange->ticket);
}
