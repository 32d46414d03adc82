#!/usr/bin/env bats
# shellcheck disable=SC2016 # Quoted shell text is for the job to expand.

load helpers

teardown() {
	[[ ! -S $TEST_ROOT/tmux ]] || tmux -S "$TEST_ROOT/tmux" kill-server || true
	common_teardown
}

finish() {
	id=$(gslot add "$@")
	gslot wait "$id" &>/dev/null || true
}

@test "log collapses redraws and drops escape sequences, and --raw keeps them" {
	format='\033]0;title\a\033[31mred\033[0m\n\r10%%\r50%%\r100%%\n\377end'
	finish printf "$format"
	[[ $(gslot log "$id") == $'red\n100%\n\xef\xbf\xbdend' ]]
	[[ $(gslot logs -n 2 last) == $'100%\n\xef\xbf\xbdend' ]]
	# shellcheck disable=SC2059 # It is a format.
	cmp <(gslot log --raw "$id") <(printf "$format")
}

@test "of a huge log only the end is shown, unless all is asked for" {
	finish --log big echo first
	truncate -s 10G big
	seq 2000 >>big
	run --separate-stderr gslot log "$id"
	# shellcheck disable=SC2154 # Set by run.
	[[ $output == "$(seq 1001 2000)" && $stderr == *--all* ]]
	[[ $(gslot log -n 1 "$id" 2>&1) == 2000 ]]
	[[ $(gslot log --raw "$id" | head -n 1) == first ]]

	truncate -s 33M big
	seq 2000 >>big
	[[ $(gslot log --all "$id") == first$'\n'"$(seq 2000)" ]]
}

@test "log -f waits for a job, follows its attempts, and ends with it" {
	id=$(gslot add --hold --retries 2 -c 'echo "start $GSLOT_ATTEMPT"; until [[ -e go ]]; do sleep 0.02; done; printf "1\r2"; exit 1')
	gslot log -f "$id" >seen 2>notes 3>&- &
	follower=$!
	gslot release "$id"
	eventually grep -q 'start 1' seen
	touch go
	wait "$follower"
	has_state "$id" failed
	[[ $(<seen) == $'start 1\n2\nstart 2\n2\nstart 3\n2' ]]
	grep -q 'attempt 3' notes
	[[ $(gslot log --attempt 2 "$id") == $'start 2\n2' ]]
	[[ $(gslot log -f "$id") == $'start 3\n2' ]]
	run -2 gslot log --attempt 4 "$id"
}

@test "log -f refuses an attempt that the job has ended without" {
	id=$(gslot add -c 'until [[ -e go ]]; do sleep 0.02; done')
	await_state "$id" running
	gslot log -f --attempt 2 "$id" 2>notes 3>&- &
	follower=$!
	eventually eval 'ls -l "/proc/$follower/fd" | grep -q socket'
	touch go
	wait "$follower" || refusal=$?
	((refusal == 2))
	grep -q 'only 1 attempt' notes
}

@test "log -f outlives the daemon, and ends with its reader or a cancel" {
	id=$(gslot add -c 'echo one; until [[ -e go ]]; do sleep 0.02; done; echo two; sleep 999')
	[[ $(gslot log -f "$id" | head -n 1) == one ]]
	gslot log -f "$id" >seen 3>&- &
	follower=$!
	eventually grep -q one seen
	kill -KILL "$(daemon_pid)"
	touch go
	eventually grep -q two seen
	gslot cancel "$id"
	wait "$follower"
}

@test "on a terminal, log -f redraws a bar in place" {
	command -v tmux >/dev/null || skip "tmux is not installed"
	id=$(gslot add -c 'printf "top\n\r10%%"; until [[ -e go ]]; do sleep 0.02; done; printf "\r99%%\nend\n"')
	tmux -S "$TEST_ROOT/tmux" -f /dev/null new-session -d "gslot log -f $id; sleep 999" 3>&-
	eventually prints $'top\n10%' tmux -S "$TEST_ROOT/tmux" capture-pane -p
	touch go
	eventually prints $'top\n99%\nend\n'"gslot: job $id succeeded" tmux -S "$TEST_ROOT/tmux" capture-pane -p
}

@test "log says why there is nothing to show" {
	id=$(gslot add --hold true)
	run -1 gslot log "$id"
	[[ $output == *'has not started'* ]]
	gslot cancel "$id"
	run -1 gslot log -f "$id"
	[[ $output == *'never started'* ]]
	finish --log /dev/null true
	run -1 gslot log "$id"
	[[ $output == *'keeps nothing'* ]]
	finish --log out true
	rm out
	run -1 gslot log "$id"
	[[ $output == *"cannot read $PWD/out"* ]]
	run -2 gslot log
	run -2 gslot log 99
	run -2 gslot log -n many "$id"
}
