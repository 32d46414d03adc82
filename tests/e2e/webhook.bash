# A webhook on loopback, which the test's queue notifies.
# shellcheck shell=bash

WEBHOOK_TOKEN=tok-5f3a9c1e7b

start_webhook() {
	WEBHOOK=$TEST_ROOT/webhook
	export no_proxy='*'
	mkdir "$WEBHOOK"
	touch "$WEBHOOK/requests"
	webhook_replies '200 ok'
	python3 -S "${BASH_SOURCE[0]%/*}/webhook.py" "$WEBHOOK" </dev/null &>"$WEBHOOK/log" 3>&- &
	disown
	eventually test -s "$WEBHOOK/port"
	gslot config notify_url "http://127.0.0.1:$(<"$WEBHOOK/port")/hook/$WEBHOOK_TOKEN"
}

# webhook_replies 'STATUS BODY'|hang
webhook_replies() {
	printf %s "$1" >"$WEBHOOK/reply.new"
	mv "$WEBHOOK/reply.new" "$WEBHOOK/reply"
}

request_count() {
	grep -c '' "$WEBHOOK/requests" || true
}

has_requests() {
	(($(request_count) >= $1))
}

# messages FILTER: applies it to the array of the JSON bodies so far.
messages() {
	jq -crs "map(.body | fromjson) | $1" "$WEBHOOK/requests"
}

# was_told TEXT: some body has it.
was_told() {
	grep -qF -- "$1" "$WEBHOOK/requests"
}
