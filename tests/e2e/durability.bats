#!/usr/bin/env bats
# Nothing is lost, run twice or booked twice, whatever happens to the daemon.

load helpers

kill_daemon() {
	local pid
	pid=$(daemon_pid)
	kill -KILL "$pid"
	eventually is_gone "$pid"
}

database() {
	echo "$GSLOT_HOME"/*/queue.db
}

@test "a job's exit code survives the daemon's death" {
	use_gpus 1
	gslot add standin-train --until go --exit 7
	gslot add standin-train
	eventually prints 1 standin-gpu count processes
	kill_daemon
	touch go
	eventually prints 0 standin-gpu count processes
	run -1 gslot wait
	prints 7 job_field 1 exit_code
	prints 1 job_field 1 attempts
	prints succeeded job_field 2 state
}

@test "a new daemon keeps a running job's GPU, and can cancel it" {
	use_gpus 1
	gslot add standin-train --delay 1000
	gslot add true
	await_state 1 running
	kill_daemon
	prints gpus job_field 2 reason
	gslot cancel 1
	gslot wait 2
	prints cancelled job_field 1 state
}

@test "each job runs exactly once, though the daemon is killed again and again" {
	for i in {1..12}; do
		gslot add bash -c "echo $i >>ran; standin-train"
		((i % 2)) || kill_daemon
	done
	gslot wait
	prints "$(seq 12)" sort -n ran
	standin-gpu check
}

@test "the binary can be replaced under a running queue" {
	mkdir bin
	cp "$GSLOT_BUILD/gslot" bin/
	use_gpus 1
	bin/gslot add standin-train --until go
	bin/gslot add true
	bin/gslot add true
	rm bin/gslot
	touch go
	gslot wait
}

@test "after a reboot, queued jobs are still queued and those cut off are lost" {
	use_gpus 1
	gslot add standin-train --until never
	gslot add standin-train
	eventually prints 1 standin-gpu count processes
	eventually none_left_to_kill
	sqlite3 "$(database)" "UPDATE jobs SET record = replace(record, '$(</proc/sys/kernel/random/boot_id)', 'earlier')"
	run -1 gslot wait
	prints lost job_field 1 reason
	prints succeeded job_field 2 state
}

@test "two hosts can share one home" {
	GSLOT_HOST=alpha gslot add --hold true
	prints 1 env GSLOT_HOST=beta gslot add true
	GSLOT_HOST=beta gslot wait
	[[ $(GSLOT_HOST=beta gslot status) == *alpha* ]]
	GSLOT_HOST=alpha gslot cancel 1
	[[ $(GSLOT_HOST=beta gslot status) != *alpha* ]]
}

@test "many clients at once start one daemon" {
	for _ in {1..30}; do
		gslot add --hold true >>ids 3>&- &
	done
	wait
	prints "$(seq 30)" sort -n ids
}

@test "a removed socket folder is made again, by the same daemon" {
	gslot add --hold true
	pid=$(daemon_pid)
	rm -r "$GSLOT_SOCKET_DIR"
	prints held job_field 1 state
	prints "$pid" daemon_pid
}

@test "a database from a newer release is refused, untouched" {
	gslot add --hold true
	gslot daemon stop
	sqlite3 "$(database)" 'PRAGMA user_version = 9999'
	before=$(cksum <"$(database)")
	run -1 gslot ls
	[[ $output == *"newer gslot"* ]]
	prints "$before" cksum <"$(database)"
}

@test "a damaged database is kept aside, and its logs are not overwritten" {
	gslot add echo first
	gslot wait
	log=$(job_field 1 log)
	gslot daemon stop
	yes garbage | head -c 20000 >"$(database)"
	run -1 gslot ls
	[[ $output == *damaged* ]]
	grep -q garbage "$GSLOT_HOME"/*/queue.db.damaged-*
	prints 2 gslot add echo second
	gslot wait
	prints first cat "$log"
}

@test "daemon status starts nothing, stop leaves jobs running, and run stays in the foreground" {
	prints null eval 'gslot daemon status --json | jq .pid'
	gslot add standin-train --until go
	eventually prints 1 standin-gpu count processes
	gslot daemon stop
	run ! daemon_pid
	gslot daemon run 3>&- &
	eventually prints $! daemon_pid
	run -1 gslot daemon run
	touch go
	gslot wait
}

@test "the daemon keeps none of its first client's descriptors" {
	prints 1 eval 'gslot add --hold true 7>&1 | cat'
}
