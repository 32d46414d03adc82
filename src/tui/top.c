#include "tui/top.h"

#include "base/clock.h"
#include "host/lookout.h"
#include "tui/state.h"

#include <poll.h>
#include <unistd.h>

/* Answers that come this soon share one frame. */
#define TICK_PATIENCE 200

/* Times are on the boot clock. */
struct loop {
	struct top top;
	struct lookout *lookout;
	int64_t interval;
	int64_t next_tick;
	int64_t next_frame;
	int64_t asked_at; /* For the reading on its way, or NEVER. */
};

static void loop_free(struct loop *loop)
{
	struct top *top = &loop->top;
	lookout_free(loop->lookout);
	machine_clear(&top->machine);
	vector_free(&top->trends);
	roster_free(&top->roster);
	job_report_clear(&top->subject);
	line_free(&top->question);
	line_free(&top->message);
}

static void tick(struct loop *loop, int64_t now)
{
	lookout_request(loop->lookout);
	loop->asked_at = MIN(loop->asked_at, now);
	if (roster_is_due(&loop->top.roster))
		top_refresh(&loop->top, TICK_PATIENCE);
	loop->next_tick = MAX(now + loop->interval, clock_boot() + loop->interval / 2);
	loop->next_frame = MIN(loop->next_frame, now + TICK_PATIENCE);
}

static void collect(struct loop *loop)
{
	struct top *top = &loop->top;
	if (!lookout_collect(loop->lookout, &top->machine))
		return;
	trends_record(&top->trends, &top->machine);
	top->has_reading = true;
	loop->asked_at = NEVER;
	loop->next_frame = 0;
}

static void draw(struct loop *loop)
{
	struct top *top = &loop->top;
	int64_t now = clock_boot();
	if (now >= top->message_until)
		line_free(&top->message);
	top->driver_silence = MAX(now - loop->asked_at, 0);
	struct frame frame = { 0 };
	top_frame(top, screen_size(), clock_wall(), &frame);
	screen_draw(&frame);
	lines_free(&frame.lines);
	loop->next_frame = top->message.width > 0 ? top->message_until : NEVER;
}

static void await_news(struct loop *loop)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { lookout_fd(loop->lookout), POLLIN } };
	int64_t deadline =
		MIN(MIN(loop->next_tick, loop->next_frame), lookout_deadline(loop->lookout));
	poll(fds, COUNT_OF(fds), clock_poll_timeout(deadline));
	if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		loop->top.done = true;
	for (int key; !loop->top.done && (key = screen_key()) != PRESSED_NOTHING;) {
		top_press(&loop->top, key);
		loop->next_frame = 0;
	}
}

bool top_run(int64_t interval, bool colour, top_aftercare *after_cancel, struct error *err)
{
	if (!screen_open(colour, err))
		return false;
	CLEANUP(loop_free)
	struct loop loop = {
		.top = { .machine = machine_new(),
		         .roster = roster_new(),
		         .subject = job_report_new(),
		         .after_cancel = after_cancel },
		.lookout = lookout_new(),
		.interval = interval,
		.next_frame = NEVER,
		.asked_at = NEVER,
	};
	while (!loop.top.done) {
		if (clock_boot() >= loop.next_tick)
			tick(&loop, clock_boot());
		collect(&loop);
		if (clock_boot() >= loop.next_frame)
			draw(&loop);
		await_news(&loop);
	}
	screen_close();
	return true;
}
