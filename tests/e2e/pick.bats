load helpers

ledgers() {
	find "$GSLOT_CLAIMS_DIR" -name '*.json' | wc -l
}

@test "each pick leases another GPU, with no daemon, until none is left" {
	use_gpus 3
	outsider 1 4300
	[ "$(gslot pick)" = 0 ]
	[ "$(gslot pick)" = 2 ]
	run -124 gslot pick --max-wait 0
	[[ $output == *"GPU 0 is claimed by a pick of"* ]]
	[[ $output == *"GPU 1 is in use by "*"(pid $OUTSIDER_PID, 4.2G)"* ]]
	run ! daemon_pid
}

@test "picks made in the same instant all differ" {
	use_gpus 6
	local pids=()
	for i in 1 2 3 4 5 6; do
		gslot pick --max-wait 0 >"pick.$i" 3>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	[ "$(sort pick.* | xargs)" = "0 1 2 3 4 5" ]
}

@test "a lease ends, and --lease 0 claims nothing" {
	use_gpus 1
	[ "$(gslot pick --lease 0)" = 0 ]
	[ "$(ledgers)" = 0 ]
	[ "$(gslot pick --max-wait 0 --lease 0.2s)" = 0 ]
	[ "$(gslot pick --max-wait 30s)" = 0 ]
}

@test "it waits for a GPU, saying why" {
	use_gpus 1
	outsider 0 4000
	gslot pick >choice 2>notes 3>&- &
	local pid=$!
	eventually grep -q "waiting: .*pid $OUTSIDER_PID" notes
	end_outsider
	wait "$pid"
	[ "$(<choice)" = 0 ]
}

@test "--prefer implies --share, and memory is leased by the size" {
	use_gpus 2
	outsider 0 6000
	outsider 1 1000
	standin-gpu set 0 util 5
	[ "$(gslot pick --prefer memory --lease 0)" = 1 ]
	[ "$(gslot pick --prefer util --lease 0)" = 0 ]
	[ "$(gslot pick --share -m 6G)" = 1 ]
	run -124 gslot pick --share -m 6G --max-wait 0
	[ "$(gslot pick --share -m 3G --json | jq '.[0].index')" = 1 ]
}

@test "--export sets a job's variables, in the order of --gpu-ids, and may be repeated" {
	eval "$(gslot pick --export -g 2 --gpu-ids 3,1)"
	[ "$(printenv CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER | xargs)" = "3,1 PCI_BUS_ID" ]
	[ -z "${GSLOT_JOB_ID-}" ]
	eval "$(gslot pick --export --max-wait 0)"
	[ "$CUDA_VISIBLE_DEVICES" = 0 ]
	CUDA_VISIBLE_DEVICES=1 run -124 gslot pick --max-wait 0
}

@test "--export names the GPU by UUID while another is lost" {
	standin-gpu set 0 lost
	[[ $(gslot pick --export) == *"CUDA_VISIBLE_DEVICES=$(standin-gpu uuid 1);"* ]]
}

@test "--export prints false however it fails" {
	for options in '-g 9' '-g 0' '-m 99G' '-m auto' '--lease 2d' '--max-wait 5' --bogus extra; do
		# shellcheck disable=SC2086 # One word for each.
		run -2 --separate-stderr gslot pick $options --export
		[ "$output" = false ]
	done
	use_gpus 1
	gslot pick
	run -124 --separate-stderr gslot pick --export --max-wait 0.1s
	[ "$output" = false ]

	gslot pick --export >choice 3>&- &
	local pid=$! status=0
	eventually prints 2 ledgers
	kill "$pid"
	wait "$pid" || status=$?
	[ "$status $(<choice) $(ledgers)" = "143 false 1" ]
}

@test "inside a job it picks among the job's GPUs, rather than wait for them or stray" {
	gslot add -g 2 --gpu-ids 1,2 -c 'standin-gpu add-process 1 $$ 500; gslot pick; gslot pick -g all; gslot pick -g 3'
	run -1 gslot wait
	prints $'2\n2,1\ngslot: this is part of a job that holds 2 GPUs; to pick 3, give the job -g 3' gslot log 1
	prints 3 gslot run --gpu-ids 0 gslot run --gpu-ids 3 gslot pick -g all
	prints 0 gslot run --cpu gslot pick
}

@test "with no GPU at all it says so" {
	use_no_gpus
	run -1 gslot pick
	[[ $output == *"no NVIDIA GPU"* ]]
}
