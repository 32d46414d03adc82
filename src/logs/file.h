/* file.h: finding one's way in a log file of any size. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Opens a regular file for reading, or returns -1 with errno: EINVAL for a device or a pipe. */
int log_open(const char *path);

off_t log_size(int fd);

/* Where the last `count` lines begin, looking back no further than `reach` bytes. */
off_t log_seek_back(int fd, int64_t count, off_t reach);
