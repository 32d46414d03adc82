/* Whatever a scheduler prints, or a job leaves in its status file. */
#include "cluster/outcome.h"
#include "fuzz.h"

#include <string.h>

static void read_as(const struct dialect *dialect, const char *text)
{
	cleanup_vector struct sightings sightings = { 0 };
	dialect->read_status(text, &sightings);
	phrase_meaning(dialect->setbacks, text);
	vector_each (sighting, &sightings)
		require(sighting->number >= 0 && sighting->fate != FATE_FORGOTTEN);
	if (sightings.count == 0 || !fate_is_final(sightings.items[0].fate))
		return;

	LOCAL(result, result);
	outcome_decide(&(struct evidence){ trail_parse(text), sightings.items[0], text }, &result);
	bool succeeded = result.reason == REASON_NONE && !result.cancelled;
	require(succeeded ? result.exit_code == 0 : result.detail != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = xstrndup((const char *)data, size);
	read_as(&slurm_dialect, text);
	read_as(&torque_dialect, text);
	read_as(&pbspro_dialect, text);
	dialect_of_pbs(text);

	/* An id becomes an argument of other commands. */
	cleanup_free char *id = cluster_id_read(text);
	require(!id || (cluster_id_number(id) >= 0 && !strpbrk(id, " \t\n;")));
	return 0;
}
