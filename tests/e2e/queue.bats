#!/usr/bin/env bats
# Queueing commands, and giving them GPUs.

load helpers

hold_gpu() {
	gslot add standin-train --until "$TEST_ROOT/go"
}

@test "add prints only the id, and the job runs on a GPU" {
	run --separate-stderr -0 gslot add printenv CUDA_VISIBLE_DEVICES
	[[ $output == 1 ]]
	gslot wait
	prints 0 gslot log 1
	prints '[0]' job_field 1 gpu_ids
	prints 0 job_field 1 exit_code
}

@test "all idle GPUs are filled in one pass, and never twice" {
	gslot pause
	for _ in 1 2 3 4 5 6; do hold_gpu; done
	gslot config poll 1h
	gslot resume
	eventually prints 4 standin-gpu count processes
	prints gpus job_field 5 reason
	touch "$TEST_ROOT/go"
	gslot wait
	standin-gpu check
}

@test "a GPU is held from launch, however late its job allocates" {
	use_gpus 1
	gslot add bash -c "until [[ -e go ]]; do sleep 0.02; done; standin-train"
	gslot add standin-train
	await_state 1 running
	prints claimed eval 'gslot gpus --json | jq -r ".[0].state"'
	prints gpus job_field 2 reason
	touch go
	gslot wait
	standin-gpu check
}

@test "a waiting job names the user, pid and memory in its way" {
	use_gpus 1
	outsider 0 4096
	gslot add true
	detail=$(job_field 1 detail)
	[[ $detail == *"$(id -un)"* && $detail == *"$OUTSIDER_PID"* && $detail == *4G* ]]
	end_outsider
	gslot wait
}

@test "while the driver is broken, GPU jobs wait and CPU jobs run; it recovers with no restart" {
	standin-gpu driver error 18
	gslot add true
	gslot add --cpu true
	gslot wait 2
	prints driver job_field 1 reason
	pid=$(daemon_pid)
	standin-gpu driver ok
	gslot wait
	prints "$pid" daemon_pid
}

@test "a lost GPU is passed over" {
	use_gpus 2
	standin-gpu set 0 lost
	gslot add true
	gslot wait
	prints '[1]' job_field 1 gpu_ids
}

@test "once a GPU has been lost, jobs get UUIDs, since CUDA's numbers may have shifted" {
	use_gpus 2
	gslot add true
	gslot wait
	standin-gpu set 0 lost
	gslot add printenv CUDA_VISIBLE_DEVICES
	gslot wait
	prints "$(standin-gpu uuid 1)" gslot log 2
}

@test "a request that was accepted while the driver was broken says what it lacks" {
	standin-gpu driver error 9
	gslot add -g 9 true
	standin-gpu driver ok
	eventually prints 'needs 9 GPUs, but this machine has 4' job_field 1 detail
}

@test "with the driver's library but no card, a job says where it could run, and pick gives up" {
	export GSLOT_SYSROOT=$PWD/root
	standin-gpu driver error 9
	gslot add true
	eventually prints true job_field 1 'detail // "" | test("no NVIDIA card.*--on CLUSTER.*--cpu")'
	run -1 gslot pick
	mkdir -p root/dev
	touch root/dev/nvidiactl
	eventually prints 'the NVIDIA driver is not loaded' job_field 1 detail
	run -124 gslot pick --max-wait 0
}

@test "a request that can never be met is refused, with nothing queued" {
	run -2 gslot add -g 5 true
	run -2 gslot add --gpu-ids 7 true
	run -2 gslot add --gpu-mem 12G true
	run -2 gslot add no-such-program
	run -2 gslot add -g 0,1 true
	[[ $output == *--gpu-ids* ]]
	prints '[]' gslot ls --json
}

@test "a refusal rests on a fresh look at the machine" {
	gslot add true
	gslot wait
	gslot daemon stop
	use_gpus 8
	gslot add -g 8 true
	gslot wait
}

@test "with no GPU, jobs that asked for none run on the CPU, one at a time" {
	use_no_gpus
	mkdir bin # A PATH without this machine's own sbatch.
	ln -s "$(type -P gslot)" "$(type -P bash)" "$(type -P sleep)" "$(type -P true)" bin
	run -0 env PATH="$PWD/bin" gslot add bash -c "until [[ -e go ]]; do sleep 0.02; done"
	[[ $output == *"no GPU"* ]]
	PATH=$PWD/bin gslot add true
	prints limit job_field 2 reason
	run -2 gslot add -g 1 true
	touch go
	gslot wait
	prints '[]' job_field 2 gpu_ids
}

@test "on a login node, a job must say that it is to run here" {
	use_no_gpus
	mkdir bin
	ln -s "$(type -P true)" bin/sbatch
	PATH=$PWD/bin:$PATH
	run -2 gslot add true
	[[ $output == *"login node"* ]]
	gslot add --cpu true
	gslot add --on local true
	gslot wait
}

@test "--gpu-ids are preferred and exported in their order" {
	gslot add -g 2 --gpu-ids 3,1,0 printenv CUDA_VISIBLE_DEVICES
	CUDA_VISIBLE_DEVICES=2 gslot add printenv CUDA_VISIBLE_DEVICES
	gslot wait
	prints 3,1 gslot log 1
	prints 2 gslot log 2
}

@test "pause stops starts until resume, across daemons" {
	gslot pause
	gslot add true
	gslot daemon stop
	prints paused job_field 1 reason
	run -2 gslot pause 1
	[[ $output == *"gslot hold 1"* ]]
	gslot resume
	gslot wait
}

@test "a dry run shows where a job would start, and keeps nothing" {
	hold_gpu
	await_state 1 running
	prints '[1,2]' eval 'gslot add --dry-run --json -g 2 true | jq -c ".[0].gpu_ids"'
	prints 2 gslot add --hold true
}

@test "two unfinished jobs cannot have one log" {
	gslot add --hold --log out.txt true
	run -2 gslot add --log out.txt true
	gslot add --hold --log /dev/null true
	gslot add --log /dev/null true
	gslot add --log 'out-{id}.txt' echo hello
	gslot wait 4
	prints hello cat out-4.txt
}

@test "bytes that are not UTF-8 reach the job, and control characters never the terminal" {
	mkdir $'caf\xe9' && cd $'caf\xe9'
	# shellcheck disable=SC2016 # The job expands them.
	ODD=$'\xff\x01' gslot add -n $'a\e[2Jb' bash -c 'printf %s "$1$ODD${PWD##*/}" >seen' - $'\xfe\n'
	gslot wait
	prints $'\xfe\n\xff\x01caf\xe9' cat seen
	for command in status ls 'show 1' events; do
		# shellcheck disable=SC2086 # It is two words.
		[[ $(gslot $command) != *$'\e'* ]]
	done
	gslot ls --json | jq -e '.[0].cwd | endswith("caf\ufffd")'
}

@test "wait names a failure before the many jobs that were cancelled" {
	gslot add --hold --sweep n=1..12 echo '{n}'
	gslot cancel --all
	gslot add --cpu -c 'echo the real cause >&2; exit 3'
	run -1 gslot wait --json
	jq -e '[.unsuccessful[].id] == [13, 1, 2, 3, 4, 5, 6, 7, 8, 9]' <<<"$output"
}

@test "wait reports each job once, and does not wait for the held" {
	gslot add false
	run -1 gslot wait
	gslot add true
	gslot wait
	gslot add --hold true
	gslot add --after 3 true
	run -1 gslot wait
	hold_gpu
	run -124 gslot wait --timeout 0.1s 5
	gslot release 3
	gslot wait 3,4
}

@test "state is private" {
	umask 0
	gslot add true
	gslot wait
	prints '' find "$GSLOT_HOME"/*/ -perm /077
}
