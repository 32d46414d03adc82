/* Any text, read for its directives and then as a script. */
#include "base/textfile.h"
#include "fuzz.h"
#include "intake/directives.h"
#include "intake/intake.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_buffer struct buffer text = { 0 };
	buffer_add_bytes(&text, data, size);
	if (!textfile_normalise(&text))
		return 0;

	cleanup_directives struct directives directives = { 0 };
	CLEANUP(remarks_free) struct remarks remarks = { 0 };
	directives_read(buffer_text(&text), &directives, &remarks);
	require(directives.time_limit >= 0 && directives.gpus >= UNKNOWN);
	require(directives.members.count <= MOST_JOBS_AT_ONCE);
	if (directives.members.count > 100) /* Large arrays would only slow the search. */
		return 0;

	LOCAL(job_options, options);
	options.spec.request.gpu_count = 1;
	CLEANUP(context_clear) struct context context = { xstrdup("/nonexistent") };
	cleanup_intake struct intake intake = { &options, &context, .path = "/script" };
	if (intake_script(&intake, buffer_text(&text), &(struct strings){ 0 }))
		require(!remarks.problems &&
		        intake.specs.count == MAX(directives.members.count, 1));
	return 0;
}
