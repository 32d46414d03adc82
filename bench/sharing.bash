# Several queues on the same GPUs.
# shellcheck shell=bash source=bench/lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"

# race QUEUES JOBS-EACH SECONDS: all begin at once, and stamp their jobs with their own name.
race() {
	local queue
	drop_queues
	rm -f stamps
	for queue in $(seq -f 'user%.0f' "$1"); do
		use_queue "$queue"
		quietly gslot pause
		for _ in $(seq "$2"); do echo "standin-stamp stamps $queue $3"; done >list
		quietly gslot add -f list
	done
	for queue in $(seq -f 'user%.0f' "$1"); do
		GSLOT_HOME=$SANDBOX/queues/$queue gslot resume 2>/dev/null &
	done
	wait
	await_lines $(($1 * $2)) stamps
}

by_gpu() {
	sort -k 2,2 -k 3,3g stamps
}

use_standin_gpus 4
race 4 125 0.02
figure '4 queues racing 500 jobs over 4 GPUs: overlaps' \
	"$(by_gpu | awk '$2 == gpu && $3 < end { overlaps++ } { gpu = $2; end = $4 } END { print overlaps + 0 }')"

use_standin_gpus 1
race 2 50 0.05
figure "a GPU passing from one queue's job to another's" \
	"$(by_gpu | awk 'NR > 1 && $1 != user { print $3 - end } { user = $1; end = $4 }' | median) ms"

for gpus in 3 4; do
	use_standin_gpus $gpus
	race 2 100 0.1
	# Only while both still have jobs waiting.
	figure "the first of two queues' share of the time on $gpus GPUs" "$(sort -g -k 3 stamps | head -n 150 |
		awk '{ time[$1] += $4 - $3; all += $4 - $3 } END { printf "%.1f %%", 100 * time["user1"] / all }')"
done
