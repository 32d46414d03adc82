#include "model/claim.h"

DEFINE_SCHEMA(claim, FIELD(claim, gpu), FIELD_UNKNOWN(claim, mem_mib), FIELD(claim, share),
              FIELD(claim, job), FIELD_LIST(claim, holders, process_id), FIELD(claim, until),
              FIELD(claim, intent));

DEFINE_SCHEMA(ledger, FIELD_LIST(ledger, claims, claim), FIELD_LIST(ledger, wants, request),
              FIELD(ledger, wants_until), FIELD(ledger, last_grant_at), FIELD(ledger, uid),
              FIELD(ledger, user), FIELD(ledger, queue));

void ledgers_free(struct ledgers *ledgers)
{
	record_clear_list(&ledger_schema, ledgers);
}
