#include "cap/blocks.h"

#include "cap/driver.h"
#include "cap/ledger.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum {
	MAX_DEVICES = 256
};

struct block {
	int device;
	int references;
	uint64_t gpu, bytes;
};

struct name {
	enum space space;
	uint64_t start, length;
	struct block *block; /* NULL in a key to search by. */
	const void *context;
	struct name *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *trees[SPACE_COUNT];

static void take_mutex(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static void start_child(void)
{
	for (int space = 0; space < SPACE_COUNT; space++)
		trees[space] = NULL;
	ledger_disown();
	unlock();
}

static void watch_forks(void)
{
	pthread_atfork(take_mutex, unlock, start_child);
}

static void lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, watch_forks);
	take_mutex();
}

/* By UUID, since a launcher may give each of its workers a numbering of its own. */
static uint64_t identify(int device)
{
	static _Atomic uint64_t known[MAX_DEVICES];
	if (device < 0 || device >= MAX_DEVICES)
		return 0;
	if (!known[device]) {
		uint64_t uuid[2];
		if (DRIVER(cuDeviceGetUuid_v2, uuid, device) == CUDA_SUCCESS ||
		    DRIVER(cuDeviceGetUuid, uuid, device) == CUDA_SUCCESS)
			known[device] = (uuid[0] ^ uuid[1]) | 1;
	}
	return known[device];
}

uint64_t device_room(int device)
{
	uint64_t gpu = identify(device);
	lock();
	uint64_t room = ledger_room(gpu);
	unlock();
	return room;
}

struct block *block_charge(int device, uint64_t bytes)
{
	struct block *block = malloc(sizeof *block);
	if (!block)
		return NULL;
	*block = (struct block){ .device = device, .references = 1, .gpu = identify(device) };
	if (block_grow(block, bytes))
		return block;
	free(block);
	return NULL;
}

bool block_grow(struct block *block, uint64_t bytes)
{
	if (block->gpu == 0 || bytes == 0)
		return true;
	lock();
	bool charged = ledger_charge(block->gpu, bytes);
	unlock();
	if (charged)
		block->bytes += bytes;
	return charged;
}

int block_device(const struct block *block)
{
	return block->device;
}

static void drop_locked(struct block *block)
{
	if (--block->references > 0)
		return;
	ledger_refund(block->gpu, block->bytes);
	free(block);
}

void block_drop(struct block *block)
{
	if (!block)
		return;
	lock();
	drop_locked(block);
	unlock();
}

/* A key matches any name that it overlaps. Equal names are kept apart by their place in memory. */
static int compare(const void *left, const void *right)
{
	const struct name *a = left;
	const struct name *b = right;
	if (a->start < b->start && b->start - a->start >= a->length)
		return -1;
	if (b->start < a->start && a->start - b->start >= b->length)
		return 1;
	if (!a->block || !b->block)
		return 0;
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static struct name *find(enum space space, uint64_t start, uint64_t length)
{
	struct name key = { .start = start, .length = length };
	struct name **node = tfind(&key, &trees[space], compare);
	return node ? *node : NULL;
}

struct block *block_named(enum space space, uint64_t name)
{
	lock();
	const struct name *found = find(space, name, 1);
	struct block *block = found ? found->block : NULL;
	if (block)
		block->references++;
	unlock();
	return block;
}

static struct name *take_locked(enum space space, uint64_t start, uint64_t length)
{
	struct name *taken = NULL;
	for (struct name *name; (name = find(space, start, length));) {
		tdelete(name, &trees[space], compare);
		name->next = taken;
		taken = name;
		if (space != MAPPINGS)
			break;
	}
	return taken;
}

static void settle_locked(struct name *names, bool freed)
{
	while (names) {
		struct name *name = names;
		names = name->next;
		if (freed || !tsearch(name, &trees[name->space], compare)) {
			drop_locked(name->block);
			free(name);
		}
	}
}

void name_add(struct block *block, enum space space, uint64_t start, uint64_t length,
              const void *context)
{
	struct name *name = block ? malloc(sizeof *name) : NULL;
	if (!name) {
		block_drop(block);
		return;
	}
	*name = (struct name){ space, start, length, block, context };
	lock();
	/* If the driver gives out an address again, what was there went by a way not seen here. */
	if (space != HANDLES)
		settle_locked(take_locked(space, start, length), true);
	settle_locked(name, false);
	unlock();
}

struct name *names_take(enum space space, uint64_t start, uint64_t length)
{
	lock();
	struct name *taken = take_locked(space, start, length);
	unlock();
	return taken;
}

/* twalk passes nothing on to its visitor. */
static struct {
	const void *context;
	struct name *found;
} walk;

static void collect(const void *node, VISIT visit, int depth)
{
	(void)depth;
	struct name *name = *(struct name *const *)node;
	if ((visit == postorder || visit == leaf) && name->context == walk.context) {
		name->next = walk.found;
		walk.found = name;
	}
}

struct name *names_take_context(const void *context)
{
	if (!context)
		return NULL;
	lock();
	walk.context = context;
	walk.found = NULL;
	twalk(trees[ADDRESSES], collect);
	struct name *taken = walk.found;
	for (const struct name *name = taken; name; name = name->next)
		tdelete(name, &trees[ADDRESSES], compare);
	unlock();
	return taken;
}

void names_settle(struct name *names, bool freed)
{
	lock();
	settle_locked(names, freed);
	unlock();
}
