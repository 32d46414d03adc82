# A long queue against a short one.
# shellcheck shell=bash source=bench/lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"

# fill KIND COUNT: leaves that many jobs in a new queue, whose GPU is taken.
fill() {
	local i
	drop_queues
	use_queue "$1-$2"
	block_gpu
	list_of "$(($2 < 100000 ? $2 : 100000))" standin-train >list
	case $1 in
	waiting) quietly gslot add -f list ;;
	blocked) quietly gslot add --after "$(gslot add --hold true 2>/dev/null)" -f list ;;
	chained) quietly gslot add --chain -f list ;;
	ended)
		for ((i = 0; i < $2; i += 100000)); do
			quietly gslot add -b "old-$i" -f list
			quietly gslot cancel "old-$i"
		done
		;;
	esac
}

# Prints the medians for add, status, ls and the gap.
measure() {
	local add status ls gap
	sync
	add=$(times_of 100 'gslot add true' | median)
	status=$(times_of 100 'gslot status' | median)
	ls=$(times_of 5 'gslot ls' | median)
	gap=$(gslot_gaps 200 | median)
	echo "$add $status $ls $gap"
}

compare() {
	local short long i names=(add status ls gap)
	fill "$1" 100
	measure >medians
	read -ra short <medians
	fill "$1" "$2"
	measure >medians
	read -ra long <medians
	for i in 0 1 3; do
		beside "${names[i]} with $2 jobs $1" "${long[i]}" "${short[i]}" 'with 100'
	done
	figure "ls with $2 jobs $1" "${long[2]} ms"
}

time_long_list() {
	local began
	drop_queues
	use_queue list
	block_gpu
	sync
	began=$(now)
	quietly gslot add -f list
	calculate "$(now) - $began" 0 && echo
}

measure_long_list() {
	local wakes counts
	list_of 100000 'standin-train --model resnet50 --lr 0.01' >list
	for _ in {1..5}; do time_long_list; done >list.times
	figure 'queueing a list of 100,000 lines' "$(median <list.times) ms" "of $(paste -sd ' ' list.times)"
	quietly gslot status
	figure "the daemon's memory after that, at its peak" "$(calculate "$(daemon_status VmHWM) / 1024" 1) MiB"

	quietly gslot cancel --all
	counts=/proc/$(gslot daemon status --json | jq .pid)/status
	sleep 1
	wakes=$(awk '/^voluntary_ctxt/ { print $2 }' "$counts")
	sleep 10
	figure 'wake-ups of an idle daemon in 10 s' "$(($(awk '/^voluntary_ctxt/ { print $2 }' "$counts") - wakes))"
}

use_standin_gpus 1
measure_long_list
compare waiting 100000
compare blocked 100000
compare chained 100000
compare ended 1000000
