#include "rounds/snapshot.h"

#include "base/fs.h"
#include "base/record.h"
#include "base/text.h"
#include "base/units.h"
#include "rounds/checkpoint.h"
#include "rounds/narration.h"
#include "rounds/stored.h"
#include "rounds/vault.h"

#define MANIFEST "manifest"
#define READY "ready"
#define TRAINING "training"
#define TRAINED "trained"

#define LARGE_BYTES (64 << 20)

struct manifest {
	char *loop;
	int round;
	struct strings members;
	int64_t fingerprint; /* Of the members, just before they were copied. */
};

DECLARE_RECORD(manifest); // NOLINT(clang-diagnostic-unused-function): it is never copied.
DEFINE_SCHEMA(manifest, FIELD(manifest, loop), FIELD(manifest, round), FIELD(manifest, members),
              FIELD(manifest, fingerprint));

/* Leaves it without members if the vault has none. */
static bool read_manifest(const char *checkpoint, struct manifest *manifest, struct error *err)
{
	cleanup_free char *path = vault_file(checkpoint, MANIFEST);
	if (!stored_read(path, &manifest_schema, manifest, err))
		return false;
	cleanup_free char *vault = vault_path(checkpoint);
	return !manifest->loop || strings_contain(&manifest->members, checkpoint) ||
	       refuse(err,
	              "%s holds a snapshot that was taken under another path; keep the copy that you want, and remove that folder",
	              vault);
}

/* The manifest that this loop (NULL: any) has left beside any of the checkpoints. */
static bool find_manifest(const struct strings *named, const char *loop, struct manifest *manifest)
{
	struct error told_when_settling;
	cleanup_strings struct strings members = { 0 };
	checkpoints_expand(named, &members);
	vector_each (member, &members)
		if (read_manifest(*member, manifest, &told_when_settling) && manifest->loop &&
		    (!loop || text_equal(manifest->loop, loop)))
			return true;
	return false;
}

/* The first member, or NULL unless the snapshot is that occasion's and at that stage. */
static const char *find_at_stage(const struct strings *named, struct occasion occasion,
                                 const char *stage, struct manifest *manifest)
{
	bool found = find_manifest(named, occasion.loop, manifest) &&
	             manifest->round == occasion.round &&
	             vault_has(manifest->members.items[0], stage);
	return found ? manifest->members.items[0] : NULL;
}

bool snapshot_is_from(const struct strings *named, const char *loop)
{
	LOCAL(manifest, manifest);
	return find_manifest(named, loop, &manifest);
}

bool snapshot_is_needed(const struct strings *named, const char *loop)
{
	LOCAL(manifest, manifest);
	return find_manifest(named, loop, &manifest) &&
	       vault_has(manifest.members.items[0], TRAINING);
}

bool snapshot_is_trained(const struct strings *named, struct occasion occasion)
{
	LOCAL(manifest, manifest);
	return find_at_stage(named, occasion, TRAINED, &manifest);
}

/* Custody. */

/* Returns the descriptor of its lock, or -1. */
static int hold(struct custody *custody, const char *checkpoint, struct error *err)
{
	vector_each (vault, &custody->vaults)
		if (text_equal(vault->checkpoint, checkpoint))
			return vault->fd;
	int fd = vault_open(checkpoint, VAULT_KEEPER, err);
	if (fd >= 0)
		vector_push(&custody->vaults, ((struct held_vault){ xstrdup(checkpoint), fd }));
	return fd;
}

static void let_go(struct custody *custody, struct held_vault *vault)
{
	vault_close(vault->fd, vault->checkpoint);
	free(vault->checkpoint);
	vector_remove(&custody->vaults, vault);
}

/* Holds these, and lets go of the others, such as what a link used to lead to. */
static bool hold_only(struct custody *custody, const struct strings *members, struct error *err)
{
	for (size_t i = custody->vaults.count; i-- > 0;) {
		struct held_vault *vault = &custody->vaults.items[i];
		if (!strings_contain(members, vault->checkpoint))
			let_go(custody, vault);
	}
	vector_each (member, members)
		if (hold(custody, *member, err) < 0)
			return false;
	return true;
}

bool custody_check_free(const struct strings *named, struct error *err)
{
	cleanup_strings struct strings members = { 0 };
	checkpoints_expand(named, &members);
	vector_each (member, &members)
		if (!vault_check_unused(*member, err))
			return false;
	return true;
}

bool custody_take(struct custody *custody, struct error *err)
{
	cleanup_strings struct strings members = { 0 };
	checkpoints_expand(custody->named, &members);
	return hold_only(custody, &members, err);
}

void custody_release(struct custody *custody)
{
	struct error never;
	hold_only(custody, &(struct strings){ 0 }, &never);
	vector_free(&custody->vaults);
}

/* Taking one. */

struct meter {
	int64_t total, done;
	int shown; /* Percent. */
	bool (*stop)(void);
};

static bool advance_meter(void *data, int64_t bytes)
{
	struct meter *meter = data;
	meter->done += bytes;
	int percent =
		meter->total < LARGE_BYTES ? 0 : (int)MIN(meter->done * 100 / meter->total, 100);
	if (percent > meter->shown)
		narrate_progress("snapshot of %s: %d%%", format_size(meter->total >> 20).text,
		                 percent);
	meter->shown = percent;
	return !meter->stop || !meter->stop();
}

static bool take_fingerprint(const struct strings *members, int64_t *fingerprint, struct error *err)
{
	uint64_t hash = 0;
	vector_each (member, members)
		if (!files_fingerprint(*member, &hash, err))
			return false;
	*fingerprint = (int64_t)hash;
	return true;
}

/* Into vaults that hold no copy. */
static bool copy_members(struct manifest *manifest, bool (*stop)(void), struct error *err)
{
	const struct strings *members = &manifest->members;
	struct meter meter = { .stop = stop };
	if (!checkpoints_check_space(members, &meter.total, err) ||
	    !take_fingerprint(members, &manifest->fingerprint, err))
		return false;
	vector_each (member, members) {
		cleanup_free char *path = vault_file(*member, MANIFEST);
		cleanup_free char *folder = path_folder(*member);
		if (!stored_write(path, &manifest_schema, manifest, err) ||
		    !fs_sync_folder(folder, err) ||
		    !vault_fill(*member, &(struct copy_observer){ advance_meter, &meter }, err))
			return false;
	}
	narration_end_line();
	return members->count == 0 || vault_mark(members->items[0], READY, err);
}

bool snapshot_take(struct custody *custody, struct occasion occasion, bool (*stop)(void),
                   struct error *err)
{
	LOCAL(manifest, manifest);
	manifest.loop = xstrdup(occasion.loop);
	manifest.round = occasion.round;
	struct strings *members = &manifest.members;
	checkpoints_expand(custody->named, members);
	custody->has_taken = true;
	return checkpoints_check_outside(members, ".", "the working directory", err) &&
	       checkpoints_check_movable(members, err) && hold_only(custody, members, err) &&
	       copy_members(&manifest, stop, err);
}

/* Training. */

static bool change_stage(const char *first, const char *from, const char *to, struct error *err)
{
	cleanup_free char *old = vault_file(first, from);
	cleanup_free char *new = vault_file(first, to);
	return files_move(old, new, err);
}

/* Before any copy is removed, so that a torn one is never trusted. */
static bool drop_stage(const char *first, struct error *err)
{
	static const char *const stages[] = { READY, TRAINING, TRAINED };
	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		cleanup_free char *path = vault_file(first, stages[i]);
		if (files_present(path) && (!files_remove(path, err) || !files_sync(path, err)))
			return false;
	}
	return true;
}

/* A round may wait for hours, and a restore must not undo what the user did meanwhile. */
static bool renew_if_outdated(const struct strings *named, struct manifest *manifest,
                              struct error *err)
{
	int64_t fingerprint;
	if (!take_fingerprint(&manifest->members, &fingerprint, err))
		return false;
	if (fingerprint == manifest->fingerprint)
		return true;
	cleanup_strings struct strings members = { 0 };
	checkpoints_expand(named, &members);
	vector_each (member, &members)
		if (!strings_contain(&manifest->members, *member))
			return failure(err,
			               "a link now leads to %s, of which there is no snapshot yet",
			               *member);
	narrate("the checkpoint changed while round %d waited, so its snapshot is taken again",
	        manifest->round);
	if (!drop_stage(manifest->members.items[0], err))
		return false;
	vector_each (member, &manifest->members)
		if (!vault_drop_copy(*member, err))
			return false;
	return copy_members(manifest, NULL, err);
}

int snapshot_begin_training(const struct strings *named, struct occasion occasion,
                            struct error *err)
{
	LOCAL(manifest, manifest);
	const char *first = find_at_stage(named, occasion, READY, &manifest);
	if (!first) {
		error_set(err, ERROR_FAILED, "this round's snapshot is gone, so it does not train");
		return -1;
	}
	cleanup_close int fd = vault_open(first, VAULT_WRITER, err);
	bool begun = fd >= 0 && renew_if_outdated(named, &manifest, err) &&
	             change_stage(first, READY, TRAINING, err);
	return begun ? take_fd(&fd) : -1;
}

bool snapshot_end_training(const struct strings *named, struct occasion occasion, struct error *err)
{
	LOCAL(manifest, manifest);
	const char *first = find_at_stage(named, occasion, TRAINING, &manifest);
	if (!first)
		return failure(
			err,
			"training has removed the snapshot; name the folder that it replaces as the checkpoint");
	cleanup_strings struct strings members = { 0 };
	checkpoints_expand(named, &members);
	vector_each (member, &members) {
		if (!files_present(*member))
			narrate("warning: training has left no %s; if it saves elsewhere, --checkpoint does not protect that",
			        *member);
		else if (!files_sync(*member, err))
			return false;
	}
	return change_stage(first, TRAINING, TRAINED, err);
}

/* Settling. */

/* Leaves out members that it never reached, or has left already: they may be another loop's now. */
static bool hold_members(struct custody *custody, const struct manifest *manifest,
                         struct strings *held, struct error *err)
{
	vector_each (member, &manifest->members) {
		LOCAL(manifest, own);
		if (!read_manifest(*member, &own, err))
			return false;
		if (!text_equal(own.loop, manifest->loop))
			continue;
		if (hold(custody, *member, err) < 0)
			return false;
		strings_add(held, *member);
	}
	return true;
}

static bool restore_and_clear(const struct strings *members, struct leavings leavings,
                              struct error *err)
{
	if (vault_has(members->items[0], TRAINING))
		vector_each (member, members)
			if (!vault_restore(*member, leavings, err))
				return false;
	if (!drop_stage(members->items[0], err))
		return false;
	/* Backwards, so that the first one's manifest outlasts the others. */
	for (size_t i = members->count; i-- > 0;)
		if (!vault_clear(members->items[i], MANIFEST, err))
			return false;
	return true;
}

static bool refuse_without_stage(const char *first, const char *checkpoint, struct error *err)
{
	cleanup_free char *vault = vault_path(checkpoint);
	return refuse(
		err,
		"the snapshot of %s was removed, so there is no telling whether %s or its snapshot in %s is good; keep the one that you want, and remove that folder",
		first, checkpoint, vault);
}

static bool settle_vault(struct custody *custody, const char *checkpoint, struct error *err)
{
	LOCAL(manifest, manifest);
	cleanup_strings struct strings members = { 0 };
	if (hold(custody, checkpoint, err) < 0 || !read_manifest(checkpoint, &manifest, err) ||
	    !hold_members(custody, &manifest, &members, err))
		return false;
	if (members.count == 0)
		return vault_clear(checkpoint, MANIFEST, err);
	if (!text_equal(members.items[0], manifest.members.items[0]))
		return refuse_without_stage(manifest.members.items[0], checkpoint, err);
	int fd = hold(custody, members.items[0], err);
	if (!vault_lock(fd, members.items[0], VAULT_WRITER, err))
		return false;
	struct leavings leavings = { manifest.round, .precious = !custody->has_taken };
	bool settled = restore_and_clear(&members, leavings, err);
	vault_unlock(fd, VAULT_WRITER);
	return settled;
}

static bool drop_lost_vaults(struct custody *custody, bool harmless, struct error *err)
{
	for (size_t i = custody->vaults.count; i-- > 0;) {
		struct held_vault *vault = &custody->vaults.items[i];
		if (vault_is_intact(vault->fd, vault->checkpoint))
			continue;
		if (!harmless)
			return failure(
				err,
				"the snapshot beside %s was removed, so that could not be restored; if training replaces the folder around it, name that folder as the checkpoint",
				vault->checkpoint);
		let_go(custody, vault);
	}
	return true;
}

bool snapshot_settle(struct custody *custody, struct error *err)
{
	/* A training that finished may well have deleted the older folder that a link led into. */
	bool harmless =
		snapshot_is_from(custody->named, NULL) && !snapshot_is_needed(custody->named, NULL);
	cleanup_strings struct strings members = { 0 };
	checkpoints_expand(custody->named, &members);
	vector_each (member, &members) {
		cleanup_free char *vault = vault_path(*member);
		if (files_present(vault) && !settle_vault(custody, *member, err))
			return false;
	}
	return drop_lost_vaults(custody, harmless, err);
}
