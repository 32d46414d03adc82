# What gslot adds to a submission, and how often it asks about 1,000 jobs, on a private Slurm.
# shellcheck shell=bash source=bench/lib.bash
slurm=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)/tests/cluster/slurm-sandbox
source "${BASH_SOURCE[0]%/*}/lib.bash"

if ! PATH=$PATH:/usr/sbin command -v slurmctld >/dev/null; then
	echo "left out: there is no Slurm here, which 'scripts/deps cluster' installs"
	exit
fi

# stamp COMMAND: has it note the time of each call in COMMAND.calls.
stamp() {
	printf '#!/bin/sh\ndate +%%s%%6N >>%s\nexec %s "$@"\n' "$PWD/$1.calls" "$(command -v "$1")" >"bin/$1"
	chmod +x "bin/$1"
}

# delay COMMAND...: the median time from its start to that of sbatch.
delay() {
	local start
	for _ in {1..21}; do
		: >sbatch.calls
		start=$(date +%s%6N)
		quietly "$@"
		sleep 0.2
		await has_lines 1 sbatch.calls
		calculate "($(<sbatch.calls) - $start) / 1000" && echo
		gslot cancel --all &>/dev/null || true
		gslot wait &>/dev/null || true
	done | median
}

# The median time from one call of sbatch to the next.
stride() {
	awk 'NR > 1 { print ($1 - last) / 1000 } { last = $1 }' sbatch.calls | median
}

# added LABEL MS MS-BY-HAND
added() {
	figure "$1" "$(calculate "$2 - $3") ms" "$2 ms, against $3 ms by hand"
}

use_standin_gpus 1
trap '"$slurm" down "$SANDBOX/slurm"; leave_sandbox' EXIT
eval "$("$slurm" up "$SANDBOX/slurm")"
scontrol update PartitionName=gpu State=down # So that no job runs and competes for the cores.
mkdir bin
stamp sbatch
stamp squeue
PATH=$PWD/bin:$PATH
quietly gslot config cluster.slurm.max_submitted 1000
quietly gslot config cluster.slurm.poll 0.1s
gslot add --on slurm --dry-run true >job.sh 2>/dev/null

added "added to one submission, from the command to sbatch" \
	"$(delay gslot add --on slurm true)" "$(delay sbatch job.sh)"

: >sbatch.calls
for _ in {1..1000}; do sbatch job.sh; done >/dev/null
by_hand=$(stride)
scancel --user="$UID"
: >sbatch.calls
quietly gslot config cluster.slurm.poll 5s
quietly gslot add --on slurm --sweep n=1..1000 echo '{n}'
await_lines 1000 sbatch.calls
added "added to each submission of a sweep of 1,000" "$(stride)" "$by_hand"

sleep 10 # Until the queries have backed off.
: >squeue.calls
sleep 30
figure "status calls in 30 s for 1,000 waiting jobs" "$(wc -l <squeue.calls)" "poll = 5s"
