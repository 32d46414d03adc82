#include "gpu/service.h"

#include "base/fs.h"
#include "base/spawn.h"
#include "gpu/survey.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* An open driver blocks GPU resets and upgrades, so the process does not stay for nothing. */
#define QUIET_STAY (5 * SECONDS)
#define WATCHING_STAY (2 * MINUTES)

/* Returns the descriptor for replies. */
static int prepare(void)
{
	spawn_close_inherited();
	prctl(PR_SET_NAME, "gslot-sampler");

	/* The driver's library sizes a table by this limit, to tens of gigabytes. */
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_max > 4096)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4096, 4096 });

	/* The toolkit's stub prints a banner. */
	int replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	return replies;
}

static bool await_request(int64_t deadline, char *flags)
{
	struct pollfd requests = { STDIN_FILENO, POLLIN };
	return poll(&requests, 1, clock_poll_timeout(deadline)) > 0 &&
	       read(STDIN_FILENO, flags, 1) == 1;
}

static bool reply(int fd, const struct reading *reading)
{
	cleanup_buffer struct buffer line = { 0 };
	record_write(&reading_schema, reading, &line);
	buffer_add_char(&line, '\n');
	return fd_write_all(fd, line.data, line.length);
}

static void serve(struct survey *survey, int replies)
{
	char flags;
	for (int64_t deadline = NEVER; await_request(deadline, &flags);) {
		LOCAL(reading, reading);
		enum survey_outlook outlook =
			survey_take(survey, flags & REQUEST_FOR_DISPLAY, &reading);
		if (outlook == SURVEY_VOID || !reply(replies, &reading) ||
		    outlook == SURVEY_SPENT ||
		    (outlook == SURVEY_OVERDUE && !(flags & REQUEST_STAY)))
			return;
		/* With a stuck thread it may be unable to die, and the next would join it. */
		if (outlook >= SURVEY_STUCK)
			deadline = NEVER;
		else
			deadline = clock_boot() +
			           (outlook == SURVEY_QUIET ? QUIET_STAY : WATCHING_STAY);
	}
}

void service_run(const struct backend *backend)
{
	int replies = prepare();
	serve(survey_new(backend), replies);
	/* A stuck thread would keep these open, and hold up the library's exit handlers. */
	close(replies);
	close(STDIN_FILENO);
	_exit(EXIT_SUCCESS);
}
