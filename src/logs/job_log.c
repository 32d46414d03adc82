#include "logs/job_log.h"

#include "base/fs.h"
#include "base/text.h"
#include "base/utf8.h"
#include "model/places.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define PRIVATE_UMASK 077

static bool in_state_folder(const char *path)
{
	return text_starts(path, places()->state) && path[strlen(places()->state)] == '/';
}

/* Only a plain file is moved: a device, a pipe or a link is the user's arrangement. */
static void move_aside(const char *log, int attempt)
{
	struct stat info;
	cleanup_free char *earlier = earlier_log_path(log, attempt);
	if (lstat(log, &info) < 0 || !S_ISREG(info.st_mode))
		return;
	if (info.st_size > 0 || !fs_exists(earlier)) /* Else this attempt has been here before. */
		rename(log, earlier);
}

static int create(const char *path, int extra_flags, struct error *err)
{
	/* Without O_NONBLOCK, a pipe that nobody reads would hang the supervisor. */
	int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | extra_flags;
	int fd = open(path, flags, 0666);
	if (fd < 0 && errno == ENOENT) {
		cleanup_free char *folder = path_folder(path);
		if (!fs_make_folders(folder, 0777, err))
			return -1;
		fd = open(path, flags, 0666);
	}
	if (fd < 0)
		error_from_errno(err, "cannot write the log %s", path);
	else
		fcntl(fd, F_SETFL, O_APPEND);
	return fd;
}

int job_log_open(const struct launch *launch, struct error *err)
{
	const char *path = launch->log ? launch->log : "/dev/null";
	if (launch->attempt > 1)
		move_aside(path, launch->attempt - 1);
	mode_t own_umask =
		umask(in_state_folder(path) ? PRIVATE_UMASK : (mode_t)launch->context.umask);
	/* An earlier attempt's output that could not be moved is kept, and added to. */
	int fd = create(path, launch->attempt > 1 ? 0 : O_TRUNC, err);
	umask(own_umask);
	return fd;
}

void job_log_restore(const char *log, int attempt)
{
	struct stat info;
	cleanup_free char *earlier = earlier_log_path(log, attempt - 1);
	if (attempt > 1 && lstat(log, &info) == 0 && S_ISREG(info.st_mode) && info.st_size == 0)
		rename(earlier, log);
}

void job_log_note(int log, const char *text)
{
	cleanup_free char *printable = utf8_printable(text);
	dprintf(log, "gslot: %s\n", printable);
}
