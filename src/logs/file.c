#include "logs/file.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Nested progress bars go up a line and down again at each redraw, which adds no line. */
#define CURSOR_UP "\033[A"
#define CURSOR_UP_LENGTH 3

int log_open(const char *path)
{
	struct stat info;
	if (stat(path, &info) < 0)
		return -1;
	if (S_ISREG(info.st_mode))
		return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	errno = EINVAL;
	return -1;
}

off_t log_size(int fd)
{
	struct stat info;
	return fstat(fd, &info) == 0 ? info.st_size : 0;
}

static bool follows_cursor_up(const char *block, const char *newline)
{
	return newline - block >= CURSOR_UP_LENGTH &&
	       memcmp(newline - CURSOR_UP_LENGTH, CURSOR_UP, CURSOR_UP_LENGTH) == 0;
}

off_t log_seek_back(int fd, int64_t count, off_t reach)
{
	char block[16384];
	off_t size = log_size(fd), limit = MAX(size - reach, 0);
	if (count == 0)
		return size;
	/* The last byte is left out, since a line end there begins no line. */
	for (off_t end = size - 1, start; end > limit; end = start) {
		start = MAX(end - (off_t)sizeof block, limit);
		ssize_t got = pread(fd, block, (size_t)(end - start), start);
		const char *at = block + MAX(got, 0);
		while ((at = memrchr(block, '\n', (size_t)(at - block))))
			if (!follows_cursor_up(block, at) && --count == 0)
				return start + (at - block) + 1;
	}
	return limit;
}
