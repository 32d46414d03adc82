# A private queue on stand-in GPUs, for the demo, the benchmarks and the torture run.
# Sourcing this moves into a new folder, $SANDBOX, which goes at exit with all that was started.
# shellcheck shell=bash

: "${GSLOT_BUILD:=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)/build}"
SANDBOX=$(mktemp -d /tmp/gslot-sandbox.XXXXXX)
export SANDBOX PATH=$GSLOT_BUILD:$GSLOT_BUILD/standin:$PATH GSLOT_SOCKET_DIR=$SANDBOX/sockets
unset CUDA_VISIBLE_DEVICES GSLOT_HOST

# use_queue NAME: later commands go to this queue.
use_queue() {
	export GSLOT_HOME=$SANDBOX/queues/$1
	mkdir -p "$GSLOT_HOME"
}

# use_standin_gpus COUNT [GPU-SETTING]...
use_standin_gpus() {
	export GSLOT_CLAIMS_DIR=$SANDBOX STANDIN_GPU_STATE=$SANDBOX/gpu-state
	[[ ${LD_LIBRARY_PATH-} == "$GSLOT_BUILD/standin"* ]] ||
		export LD_LIBRARY_PATH=$GSLOT_BUILD/standin${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
	standin-gpu init "$@"
}

# Ends the present queue's jobs and its daemon, and leaves its files.
stop_queue() {
	gslot pause 2>/dev/null || true
	gslot cancel --force --state running 2>/dev/null || true
	gslot daemon stop || true
}

# Stops and removes every queue.
drop_queues() {
	local home
	for home in "$SANDBOX"/queues/*/; do
		[[ -d $home ]] || continue
		GSLOT_HOME=$home stop_queue
		rm -rf "$home"
	done
}

# await COMMAND [ARG]...: repeats it until it succeeds, for up to a minute.
await() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
		sleep 0.02
	done
}

# Prints the pids of the programs that inherited this sandbox's environment.
sandbox_processes() {
	{ SANDBOX='' grep -lszxF "SANDBOX=$1" /proc/[0-9]*/environ || true; } | SANDBOX='' cut -d / -f 3
}

leave_sandbox() {
	local pids
	drop_queues
	disown -a
	pids=$(sandbox_processes "$SANDBOX")
	# shellcheck disable=SC2086 # One word for each pid.
	[[ -z $pids ]] || kill -KILL $pids 2>/dev/null || true
	cd / && rm -rf "$SANDBOX"
}

trap leave_sandbox EXIT
use_queue main
cd "$SANDBOX" || exit
