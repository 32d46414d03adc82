# 48 equal jobs, of which 4 fit a GPU, on 4 GPUs; and the cost of the memory cap.
# shellcheck shell=bash source=bench/lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"
JOB='standin-train --mem 2400 --delay 1 --duration 2'

# time_batch NAME LIST [OPTION]...
time_batch() {
	local began
	drop_queues
	use_standin_gpus 4
	use_queue "$1"
	quietly gslot config warmup 0.5s
	began=$(now)
	quietly gslot add "${@:3}" -f "$2"
	gslot wait >/dev/null 2>&1 || true
	calculate "($(now) - $began) / 1000"
}

count() {
	gslot status --json | jq ".counts.$1"
}

outcome() {
	echo "$(count succeeded) succeeded, $(standin-gpu count ooms) out of memory"
}

use_standin_gpus 4
list_of 48 "$JOB" >equal
time_batch alone equal >alone.time
figure 'one job to a GPU' "$(<alone.time) s" "$(outcome)"
time_batch sized equal --gpu-mem 2500M >sized.time
figure '--gpu-mem 2500M' "$(<sized.time) s" "$(calculate "$(<sized.time) / 9") x the ideal 9 s; $(outcome)"
time_batch auto equal --gpu-mem auto >auto.time
figure '--gpu-mem auto, warmup 0.5s' "$(<auto.time) s" "$(calculate "$(<alone.time) / $(<auto.time)") x as fast; $(outcome)"

for mib in 1000 1000 1000 1000 6000 2000 9000 1000 20000 5000 1000 3000; do
	list_of 2 "standin-train --mem $mib --delay 0.3 --duration 1"
done >mixed
time_batch mixed mixed --gpu-mem auto >mixed.time
figure '24 jobs of mixed sizes, of which 22 can fit' "$(<mixed.time) s" "$(outcome)"

plain=$(CUDA_VISIBLE_DEVICES=0 standin-alloc-bench)
quietly gslot add --gpu-mem 1G --cap standin-alloc-bench
quietly gslot wait last
capped=$(gslot log last)
figure 'added by the cap to one allocation and its free' "$(calculate "$capped - $plain" 0) ns"
