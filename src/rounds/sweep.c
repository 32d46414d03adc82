#include "rounds/sweep.h"

#include "base/fs.h"
#include "base/units.h"
#include "ipc/client.h"
#include "rounds/progress.h"
#include "rounds/snapshot.h"

static bool is_removed(int64_t loop)
{
	struct error err;
	CLEANUP(selection_clear) struct selection selection = selection_of(loop);
	LOCAL(job_report, report);
	return !queue_show(&selection, &report, &err) && err.code == ERROR_REFUSED;
}

static bool clear_up(int64_t loop, struct error *err)
{
	LOCAL(loop_progress, progress);
	if (!progress_load(loop, &progress, err))
		return false;
	CLEANUP(custody_release) struct custody custody = { &progress.checkpoints };
	bool its_own = snapshot_is_from(&progress.checkpoints, progress.token);
	bool anothers = !its_own && snapshot_is_from(&progress.checkpoints, NULL);
	/* With no snapshot there may still be an empty vault, unless a new loop has that by now. */
	if (!anothers && !snapshot_settle(&custody, err) && its_own)
		return false;
	cleanup_free char *folder = progress_folder(loop);
	return files_remove(folder, err);
}

bool loops_sweep(struct error *err)
{
	cleanup_free char *root = progress_root();
	cleanup_strings struct strings names = { 0 };
	fs_list(root, &names);
	bool swept = true;
	vector_each (name, &names) {
		int64_t loop;
		struct error problem;
		if (parse_integer(*name, 1, INT64_MAX - 1, &loop, &problem) && is_removed(loop) &&
		    !clear_up(loop, &problem))
			swept = failure(err, "cannot clear up after loop %s: %s", *name,
			                problem.message);
	}
	return swept;
}
