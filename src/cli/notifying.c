#include "cli/notifying.h"

#include "model/places.h"
#include "view/notice.h"

bool run_errand(const struct errand *errand, struct error *err)
{
	CLEANUP(notice_free) struct notice notice = notice_of(&errand->digest, places()->host);
	struct notification notification = {
		.text = notice.text,
		.json = notice.json,
		.alarming = digest_is_alarming(&errand->digest),
	};
	return deliver(&errand->route, &notification, DELIVERY_TIME_LIMIT, err);
}
