#include "cli/job_output.h"

#include "base/fs.h"
#include "cli/command.h"
#include "ipc/client.h"
#include "logs/file.h"
#include "runner/journal.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* The file is polled, since inotify does not see what a cluster's nodes write. */
#define SHORTEST_PAUSE 20
#define LONGEST_PAUSE 300

static bool attempt_is_over(const struct job *job, int attempt)
{
	return job_has_ended(job) || job->last.number > attempt ||
	       (job->last.number == attempt && job->last.result.ended_at);
}

/* As in `gslot log -f 7 | head`, where a quiet job would otherwise keep the pipeline waiting. */
static bool has_reader(struct error *err)
{
	if (!ferror(stdout) && poll(&(struct pollfd){ STDOUT_FILENO }, 1, 0) <= 0)
		return true;
	error_set(err, EPIPE, "nothing reads the output any more");
	return false;
}

static bool pause_for_news(struct job *job, int64_t *pause, struct error *err)
{
	*pause = MIN(MAX(*pause * 2, SHORTEST_PAUSE), LONGEST_PAUSE);
	return has_reader(err) && queue_watch(job, *pause, err);
}

static bool await_attempt(struct job *job, int attempt, struct error *err)
{
	enum reason told = REASON_NONE;
	for (int64_t pause = 0; job->last.number < attempt && !job_has_ended(job);) {
		if (pause == LONGEST_PAUSE && job->reason != told && job->detail &&
		    isatty(STDERR_FILENO)) {
			say("job %" PRId64 " waits: %s", job->id, job->detail);
			told = job->reason;
		}
		if (!pause_for_news(job, &pause, err))
			return false;
	}
	return true;
}

/* A job is `running` a moment before its supervisor moves the old log aside and makes the new. */
static bool logs_are_in_place(const struct job *job)
{
	struct error err;
	LOCAL(journal, journal);
	return job->state != JOB_RUNNING || job->spec.destination.cluster ||
	       !proc_is_alive(job->last.supervisor) ||
	       !journal_read(job->id, job->last.number, &journal, &err) || journal.ended ||
	       journal.processes.count > 0;
}

/* Leaves -1 in *fd, and says why in `missing`, if there is no such file. */
static bool open_log(struct job *job, int attempt, int *fd, struct error *missing,
                     struct error *err)
{
	for (int64_t pause = 0;;) {
		while (!logs_are_in_place(job))
			if (!pause_for_news(job, &pause, err))
				return false;
		int latest = job->last.number;
		if (attempt == latest && job->last.cluster_name && !job->last.cluster_id) {
			*fd = -1; /* The file may still be that of the attempt before. */
			error_set(missing, ENOENT,
			          "job %" PRId64 " has not been submitted, so it has no log",
			          job->id);
			return true;
		}
		cleanup_free char *path =
			attempt < latest ? earlier_log_path(job->log, attempt) : xstrdup(job->log);
		*fd = log_open(path);
		if (*fd < 0 && errno == EINVAL)
			error_set(missing, EINVAL,
			          "job %" PRId64 " writes to %s, which keeps nothing", job->id,
			          path);
		else if (*fd < 0)
			error_from_errno(missing, "cannot read %s", path);
		if (attempt < latest || job_has_ended(job))
			return true;

		/* If the next attempt has begun meanwhile, the file may be that one's. */
		bool answered = queue_watch(job, 0, err);
		if (answered && job->last.number == latest)
			return true;
		close_fd(fd);
		if (!answered)
			return false;
	}
}

/* The file is read once more after the attempt is known to be over, so that nothing is missed. */
static bool follow_file(struct job *job, int attempt, struct log_printer *printer,
                        struct error *err)
{
	for (int64_t pause = 0;;) {
		if (log_printer_pump(printer))
			pause = 0;
		if (attempt_is_over(job, attempt))
			return true;
		if (pause <= SHORTEST_PAUSE) /* With news, and once more after it. */
			log_printer_pause(printer, pause > 0);
		if (!pause_for_news(job, &pause, err))
			return false;
	}
}

bool job_output_print(struct job *job, int attempt, bool follow, const struct log_style *style,
                      struct error *err)
{
	if (follow && !await_attempt(job, attempt, err))
		return false;
	if (job->last.number < attempt)
		return true;

	int fd;
	struct error missing;
	for (int64_t pause = 0;;) {
		if (!open_log(job, attempt, &fd, &missing, err))
			return false;
		if (fd >= 0)
			break;
		/* A cluster's job has a log only once it is submitted. */
		if (!follow || missing.code != ENOENT || attempt_is_over(job, attempt)) {
			*err = missing;
			return false;
		}
		if (!pause_for_news(job, &pause, err))
			return false;
	}
	CLEANUP(log_printer_close) struct log_printer printer = log_printer_open(fd, style);
	if (follow)
		return follow_file(job, attempt, &printer, err);
	log_printer_pump(&printer);
	return true;
}

bool job_output_follow(struct job *job, const struct log_style *style, struct error *err)
{
	int attempt = MAX(job->last.number, 1);
	if (!job_has_ended(job) && attempt_is_over(job, attempt))
		attempt++;
	for (struct log_style from_here = *style;; from_here.lines = ALL_LINES) {
		if (!job_output_print(job, attempt++, true, &from_here, err) ||
		    !await_attempt(job, attempt, err))
			return false;
		if (job->last.number < attempt)
			return true;
		say("job %" PRId64 " starts attempt %d", job->id, attempt);
	}
}
