# `gpus` beside gpustat, and the cost of `top`, on 8 GPUs.
# shellcheck shell=bash source=bench/lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"
WATCHED=20

# The ticks that a process and its live children have used, and their memory in KiB.
ticks_of() {
	local pid
	for pid in $1 $(pgrep -P "$1"); do cat "/proc/$pid/stat"; done | awk '{ sum += $14 + $15 } END { print sum }'
}

memory_of() {
	local pid
	for pid in $1 $(pgrep -P "$1"); do cat "/proc/$pid/status"; done | awk '/^VmHWM/ { sum += $2 } END { print sum }'
}

measure_top() {
	local pid before tmux=(tmux -S "$SANDBOX/tmux" -f /dev/null)
	pid=$(LC_ALL=C.UTF-8 "${tmux[@]}" new-session -d -x 160 -y 50 -P -F '#{pane_pid}' 'exec gslot top')
	sleep 1
	before=$(ticks_of "$pid")
	sleep $WATCHED
	figure "top and its sampler, $1" \
		"$(calculate "($(ticks_of "$pid") - $before) * 100 / $(getconf CLK_TCK) / $WATCHED") %" \
		"of a core, and $(calculate "$(memory_of "$pid") / 1024" 1) MiB"
	"${tmux[@]}" kill-server
}

use_standin_gpus 8
list_of 8 'standin-train --until never' >list
quietly gslot add -f list
await prints 8 standin-gpu count processes

ours=$(times_of 100 'gslot gpus' | median)
figure 'gslot gpus' "$ours ms"
if from_conda gpustat; then
	beside gpustat "$(times_of 10 gpustat | median)" "$ours" 'gslot gpus'
fi
measure_top '8 jobs'
list_of 100000 standin-train >list
quietly gslot add -f list
measure_top '100,000 jobs queued'
