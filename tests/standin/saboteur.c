/*
 * Preloaded into gslot, this makes one of the file operations of a loop's processes go wrong.
 * Their operations are numbered together, by a byte that each adds to the file $SABOTEUR_COUNT.
 *
 *	SABOTEUR_KILL_AT=N	The process that comes to operation N is killed before it.
 *	SABOTEUR_FULL_AT=N	Of those that take space, number N finds none.
 */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static int counter = -1;
static long kill_at, full_at;
static bool full_mode;

static long number_in(const char *variable)
{
	const char *text = getenv(variable);
	return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void choose_victims(int argc, char **argv)
{
	const char *path = getenv("SABOTEUR_COUNT");
	if (!path || argc < 2 || (strcmp(argv[1], "_loop") != 0 && strcmp(argv[1], "_round") != 0))
		return;
	kill_at = number_in("SABOTEUR_KILL_AT");
	full_at = number_in("SABOTEUR_FULL_AT");
	full_mode = getenv("SABOTEUR_FULL_AT");
	counter = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

/* Whether the operation is to fail. */
static bool strikes(bool takes_space)
{
	if (counter < 0 || (full_mode && !takes_space) || syscall(SYS_write, counter, ".", 1) < 0)
		return false;
	long number = lseek(counter, 0, SEEK_CUR);
	if (number == kill_at)
		raise(SIGKILL);
	if (number != full_at)
		return false;
	errno = ENOSPC;
	return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names in libc are reserved.
#define OPERATION(takes_space, name, parameters, ...)                                              \
	EXPORT int name parameters                                                                 \
	{                                                                                          \
		return strikes(takes_space) ? -1 : REAL(name)(__VA_ARGS__);                        \
	}

int rename(const char *from, const char *to);

OPERATION(true, rename, (const char *from, const char *to), from, to)
OPERATION(true, mkdir, (const char *path, mode_t mode), path, mode)
OPERATION(true, symlink, (const char *from, const char *to), from, to)
OPERATION(true, mkostemp64, (char *template, int flags), template, flags)
OPERATION(false, chmod, (const char *file, mode_t mode), file, mode)
OPERATION(false, unlink, (const char *name), name)
OPERATION(false, rmdir, (const char *path), path)
OPERATION(false, utimensat, (int fd, const char *path, const struct timespec times[2], int flags),
          fd, path, times, flags)

EXPORT int open64(const char *file, int oflag, ...)
{
	va_list args;
	va_start(args, oflag);
	mode_t mode = oflag & O_CREAT ? va_arg(args, mode_t) : 0;
	va_end(args);
	return oflag & O_CREAT && strikes(true) ? -1 : REAL(open64)(file, oflag, mode);
}

/* The runs with a full disk also stand for a file system without it. */
EXPORT ssize_t sendfile64(int out, int in, off64_t *offset, size_t count)
{
	if (!full_mode)
		return strikes(true) ? -1 : REAL(sendfile64)(out, in, offset, count);
	errno = EINVAL;
	return -1;
}

/* The log and the daemon's socket are left out, since how often they are written to varies. */
EXPORT ssize_t write(int fd, const void *buf, size_t n)
{
	bool is_file = counter >= 0 && fd > STDERR_FILENO && lseek(fd, 0, SEEK_CUR) >= 0;
	return is_file && strikes(true) ? -1 : REAL(write)(fd, buf, n);
}

/* A killed process loses nothing that was not synced, and the tests are much quicker without. */
EXPORT int fsync(int fd)
{
	(void)fd;
	return 0;
}

EXPORT int fdatasync(int fildes)
{
	return fsync(fildes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
