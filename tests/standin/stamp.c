/*
 * The benchmarks' job, which does nothing but tell when it ran. Times are in milliseconds.
 *
 *	standin-stamp FILE LABEL [SECONDS]	sleeps, then adds "LABEL GPUS START END" to the file
 *	standin-stamp --sync FILE		prints how long each of many synced writes takes
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static int time_syncs(int fd)
{
	static const char page[4096];
	for (int i = 0; i < 200; i++) {
		double start = now();
		if (write(fd, page, sizeof page) < 0 || fdatasync(fd) < 0)
			return 1;
		printf("%.3f\n", now() - start);
	}
	return 0;
}

int main(int argc, char **argv)
{
	double start = now();
	if (argc < 3)
		return 2;
	int syncs = strcmp(argv[1], "--sync") == 0;
	int fd = open(argv[1 + syncs], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0 || syncs)
		return fd < 0 || time_syncs(fd);
	if (argc > 3)
		usleep((useconds_t)(strtod(argv[3], NULL) * 1e6));
	const char *gpus = getenv("CUDA_VISIBLE_DEVICES");
	return dprintf(fd, "%s %s %.3f %.3f\n", argv[2], gpus && *gpus ? gpus : "-", start, now()) <
	       0;
}
