#!/usr/bin/env bats
# shellcheck disable=SC2016 # Quoted shell text is for the job to expand.

load helpers

teardown() {
	[[ ! -S $TEST_ROOT/tmux ]] || terminal kill-server || true
	common_teardown
}

terminal() {
	tmux -S "$TEST_ROOT/tmux" -f /dev/null "$@" 3>&-
}

open_terminal() {
	command -v tmux >/dev/null || skip "tmux is not installed"
	terminal new-session -d -x 200 -y 100 'PS1="outer> " exec bash --norc'
	eventually shows 'outer>'
}

type_line() {
	terminal send-keys -l "$1"
	terminal send-keys Enter
}

# shows PATTERN: whether a line of the terminal matches.
shows() {
	terminal capture-pane -p | grep -Eq "$1"
}

is_stopped() {
	[[ $(<"/proc/$1/stat") == *') T '* ]]
}

@test "run gives the command a GPU and this input and output, and exits as it does" {
	run -3 --separate-stderr gslot run --gpu-ids 1 sh -c 'cat; echo "$CUDA_VISIBLE_DEVICES"; exit 3' <<<hello
	# shellcheck disable=SC2154 # Set by run.
	[[ $output == $'hello\n1' && $stderr == '' ]]
	[[ $(job_field 1 '|[.kind,.state,.exit_code,.log]') == '["run","failed",3,null]' ]]
	run -138 gslot run sh -c 'kill -USR1 $$'
	[[ $(gslot run cat <(echo passed)) == passed ]]
	has_state 3 succeeded
	run -1 gslot log 3
}

@test "run refuses what it cannot do, and exits with 125 if the command never starts" {
	run -2 gslot run
	run -2 gslot run --retries 1 true
	run -2 gslot run --max-wait 5 true
	printf '#!/no/such/python\n' >script
	chmod +x script
	run -125 gslot run ./script
	[[ $output == *interpreter* ]]
}

@test "on a login node, run needs --cpu" {
	use_no_gpus
	mkdir bin
	ln -s /bin/false bin/sbatch
	PATH=$PWD/bin:$PATH
	run -2 gslot run true
	[[ $output == *'login node; give --cpu'* ]]
	gslot run --cpu true
}

@test "run says why it waits, and starts when the GPU is free" {
	use_gpus 1
	outsider 0 4000
	gslot run echo started >out 2>said 3>&- &
	client=$!
	eventually grep -q "waits.*$OUTSIDER_PID" said
	end_outsider
	wait "$client"
	[[ $(<out) == started ]]
}

@test "--max-wait gives up with 124, but 0 still takes a free GPU" {
	use_gpus 1
	gslot run --max-wait 0 true
	outsider 0 4000
	run -124 gslot run --max-wait 0 touch ran
	[[ $output == *"$OUTSIDER_PID"* && ! -e ran ]]
	has_state 2 cancelled
}

@test "a waiting run ends when it is cancelled, and is cancelled when its client dies" {
	gslot pause
	gslot run true 3>&- &
	client=$!
	await_state 1 queued
	gslot cancel 1
	wait "$client" || [[ $? == 125 ]]
	for signal in TERM KILL; do
		gslot run true 3>&- &
		await_state last queued
		kill -"$signal" $!
		await_state last cancelled
	done
}

@test "cancel, TERM and --time stop a running one, with all its processes" {
	for stop in 'gslot cancel last' 'kill $client'; do
		rm -f pid
		gslot run sh -c 'setsid sleep 999 & echo $! >pid; wait' 3>&- &
		client=$!
		eventually test -s pid
		eval "$stop"
		status=0
		wait "$client" || status=$?
		[[ $status == 143 ]]
		is_gone "$(<pid)"
		has_state last cancelled
	done
	run -143 gslot run -t 0.1s sleep 999
	[[ $output == *'time limit'* ]]
}

@test "a killed client's command keeps its GPU while it lives" {
	use_gpus 1
	gslot run sh -c 'echo $$ >pid; exec sleep 999' 3>&- &
	eventually test -s pid
	kill -KILL $!
	run -124 gslot run --max-wait 0.3s true
	kill "$(<pid)"
	gslot run true
	[[ $(job_field 1 reason) == lost ]]
}

@test "under nohup, a hang-up is ignored" {
	run -0 nohup gslot run sh -c 'kill -HUP $PPID $$; echo survived'
	[[ $output == *survived ]]
	has_state 1 succeeded
}

@test "Ctrl-C goes to the command, and Ctrl-Z and fg work" {
	open_terminal
	printf '%s\n' 'trap "echo caught" INT; echo $$ >pid' 'until read -r line; do :; done; echo "read $line"' \
		'echo sleeping; exec sleep 999' >script
	type_line 'gslot run sh script'
	eventually test -s pid
	terminal send-keys C-c
	eventually shows 'caught$'
	terminal send-keys C-z
	eventually shows Stopped
	is_stopped "$(<pid)"
	has_state 1 running
	type_line fg
	eventually eval '! is_stopped "$(<pid)"'
	type_line hello
	eventually shows '^read hello'
	eventually prints sleep cat "/proc/$(<pid)/comm"
	terminal send-keys C-c
	await_state 1 failed
	type_line 'echo "status $?"'
	eventually shows '^status 130'
}

@test "an interactive shell has job control, and ends at a cancel" {
	echo 'grace = 1h' >>"$GSLOT_HOME/config"
	open_terminal
	type_line 'sh -c '\''PS1="inner> " gslot run bash --norc; echo "left $?"; read -r line; echo "read $line"'\'
	eventually shows '^inner>'
	type_line 'sh -c '\''echo "on $CUDA_VISIBLE_DEVICES"; exec sleep 999'\'
	eventually shows '^on [0-9]'
	terminal send-keys C-z
	eventually shows 'Stopped.*sleep'
	gslot cancel 1
	await_state 1 cancelled
	eventually shows 'left [0-9]+$'
	type_line back
	eventually shows '^read back'
}

@test "a helper that ends with its command is not worth a word" {
	run -0 gslot run bash -c 'exec 4> >(read -r; exec sleep 0.02)'
	[[ $output != *"left behind"* ]]
}

@test "Ctrl-C stops what a command left behind, and a closed terminal frees the GPU" {
	open_terminal
	type_line "gslot run sh -c 'setsid sleep 999 & echo \$! >pid'"
	eventually shows 'left behind'
	terminal send-keys C-c
	await_state 1 succeeded
	is_gone "$(<pid)"

	type_line "gslot run sh -c 'trap \"\" HUP; echo \$\$ >second; exec sleep 999'"
	eventually test -s second
	terminal kill-server
	await_state 2 cancelled
	is_gone "$(<second)"
}
