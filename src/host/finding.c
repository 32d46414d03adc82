#include "host/finding.h"

const char *const verdict_words[] = { "ok", "warning", "failure", NULL };

DEFINE_SCHEMA(finding, FIELD(finding, check), FIELD_ENUM(finding, verdict, verdict_words),
              FIELD(finding, message), FIELD(finding, evidence), FIELD(finding, cure),
              FIELD(finding, commands));

struct finding *findings_add(struct findings *findings, const char *check, enum verdict verdict,
                             const char *cure, const char *format, ...)
{
	struct finding *finding = vector_add(findings);
	*finding = (struct finding){ xstrdup(check), verdict, .cure = xstrdup(cure) };
	va_list args;
	va_start(args, format);
	finding->message = xvasprintf(format, args);
	va_end(args);
	return finding;
}

enum verdict findings_worst(const struct findings *findings)
{
	enum verdict worst = VERDICT_OK;
	vector_each (finding, findings)
		worst = MAX(worst, finding->verdict);
	return worst;
}

void findings_free(struct findings *findings)
{
	record_clear_list(&finding_schema, findings);
}
