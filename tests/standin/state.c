#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef F_OFD_GETLK
#define F_OFD_GETLK 36
#endif

struct machine *machine;

/* Never closed: closing any descriptor of a file drops all the process's locks on it. */
static int state_fd = -1;

static void init_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static struct machine *map_file(int fd, bool create)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return NULL;
	bool fresh = create && status.st_size == 0;
	if (fresh && (fchmod(fd, 0666) < 0 || ftruncate(fd, sizeof *machine) < 0))
		return NULL;
	if (!fresh && status.st_size != sizeof *machine) {
		errno = EINVAL;
		return NULL;
	}
	struct machine *mapped =
		mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		return NULL;
	if (fresh)
		init_mutex(&mapped->mutex);
	return mapped;
}

bool state_open(bool create)
{
	if (machine)
		return true;
	const char *path = getenv("STANDIN_GPU_STATE");
	int fd = open(path ? path : "", O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0666);
	if (fd < 0)
		return false;
	state_fd = fd;
	machine = map_file(fd, create);
	if (!machine)
		close(fd);
	return machine != NULL;
}

void state_lock(void)
{
	/* Every write is a single cell, so a holder's death leaves nothing half done. */
	if (pthread_mutex_lock(&machine->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&machine->mutex);
}

void state_unlock(void)
{
	pthread_mutex_unlock(&machine->mutex);
}

void state_hang_while(const cell *flag, int64_t value)
{
	while (*flag == value)
		usleep(20000);
}

static struct flock byte_of(const struct client *client, short type)
{
	return (struct flock){ .l_type = type, .l_start = client - machine->clients, .l_len = 1 };
}

static bool is_alive(const struct client *client)
{
	if (client->phantom)
		return true;
	struct flock lock = byte_of(client, F_WRLCK);
	if (fcntl(state_fd, F_OFD_GETLK, &lock) == 0)
		return lock.l_type != F_UNLCK;
	/* Before Linux 3.15 there is only F_GETLK, which is blind to the caller's own locks. */
	return client->pid == getpid() ||
	       (fcntl(state_fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
}

bool client_is_on(const struct client *client, int gpu)
{
	return client->pid != 0 && client->gpu == gpu && is_alive(client);
}

void clients_forget_dead(void)
{
	for (int i = 0; i < machine->client_count; i++)
		if (machine->clients[i].pid != 0 && !is_alive(&machine->clients[i]))
			machine->clients[i].pid = 0;
}

struct client *client_add(int gpu, int64_t pid, int64_t kinds, bool phantom)
{
	clients_forget_dead();
	for (int i = 0; i < MAX_CLIENTS; i++) {
		struct client *client = &machine->clients[i];
		struct flock lock = byte_of(client, F_WRLCK);
		if (client->pid != 0 || (!phantom && fcntl(state_fd, F_SETLK, &lock) < 0))
			continue;
		if (machine->client_count <= i)
			machine->client_count = i + 1;
		client->gpu = gpu;
		client->kinds = kinds;
		client->bytes = 0;
		client->phantom = phantom;
		client->pid = pid;
		return client;
	}
	return NULL;
}

void client_remove(struct client *client)
{
	client->pid = 0;
	struct flock lock = byte_of(client, F_UNLCK);
	fcntl(state_fd, F_SETLK, &lock);
}

int gpu_process_count(int gpu, int64_t kinds)
{
	int count = 0;
	for (int i = 0; i < machine->client_count; i++)
		count += (machine->clients[i].kinds & kinds) &&
		         client_is_on(&machine->clients[i], gpu);
	return count;
}

int64_t gpu_used_bytes(int gpu)
{
	int64_t bytes = machine->gpus[gpu].unexplained_mib * MIB;
	for (int i = 0; i < machine->client_count; i++)
		if (client_is_on(&machine->clients[i], gpu))
			bytes += machine->clients[i].bytes;
	return bytes;
}

int64_t gpu_free_bytes(int gpu)
{
	const struct gpu *card = &machine->gpus[gpu];
	int64_t bytes = (card->total_mib - card->reserved_mib) * MIB - gpu_used_bytes(gpu);
	return bytes > 0 ? bytes : 0;
}

void gpu_uuid(int gpu, unsigned char uuid[16])
{
	uint32_t seed = (uint32_t)(gpu + 1) * 2654435761u;
	for (int i = 0; i < 16; i++) {
		seed = seed * 1664525u + 1013904223u;
		uuid[i] = (unsigned char)(seed >> 24);
	}
}

void gpu_uuid_text(int gpu, char text[UUID_TEXT_SIZE])
{
	unsigned char uuid[16];
	gpu_uuid(gpu, uuid);
	text += sprintf(text, "GPU");
	for (int i = 0; i < 16; i++) {
		bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
		text += sprintf(text, "%s%02x", starts_group ? "-" : "", uuid[i]);
	}
}

unsigned gpu_pci_bus(int gpu)
{
	return 0x1a + 3 * (unsigned)gpu;
}
