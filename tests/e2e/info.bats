#!/usr/bin/env bats

load helpers
load machine

@test "info agrees with lscpu, and with the real nvcc where there is one" {
	command -v lscpu || skip "there is no lscpu"
	unset GSLOT_SYSROOT
	rm "$TEST_ROOT/bin/nvcc"
	run -0 gslot info --json
	cpus=$(lscpu -p=SOCKET,CORE | grep -v '^#')
	holds ".kernel == \"$(uname -r)\" and [.cpu.threads, .cpu.cores, .cpu.sockets] ==
		[$(wc -l <<<"$cpus"), $(sort -u <<<"$cpus" | wc -l), $(cut -d, -f1 <<<"$cpus" | sort -u | wc -l)]"
	[[ $(uname -m) != x86_64 || $(lscpu) == *"$(jq -r .cpu.model <<<"$output")"* ]]
	if command -v nvcc; then
		[[ $(nvcc --version) == *"release $(jq -r .nvcc.cuda <<<"$output"),"* ]]
	fi
}

@test "info counts sockets, cores and the threads that are online" {
	for cpu in {0..7}; do
		topology=$GSLOT_SYSROOT/sys/devices/system/cpu/cpu$cpu/topology
		put "$topology/core_siblings_list" "$((cpu / 4 * 4))-$((cpu / 4 * 4 + 3))"
		put "$topology/thread_siblings_list" "$((cpu / 2 * 2))-$((cpu / 2 * 2 + 1))"
	done
	put "$topology/../online" 0
	put "$GSLOT_SYSROOT/proc/cpuinfo" $'model\t\t: 85' $'model name\t: Xeon Gold 6130'
	put "$GSLOT_SYSROOT/proc/meminfo" 'MemTotal:       67108864 kB'
	put "$GSLOT_SYSROOT/etc/os-release" 'NAME="CentOS"' 'PRETTY_NAME="CentOS Linux 7 (Core)"'
	run -0 gslot info
	[[ $output == *"CentOS Linux 7 (Core), "*"Xeon Gold 6130"*"2 sockets, 4 cores, 7 threads"*64G* ]]
}

@test "info describes each GPU, and explains the two CUDA versions" {
	use_gpus 2
	standin-gpu set 1 exclusive capability 86 name 'RTX 3090' mem 24576
	add_card 0000:1d:00.0 nvidia
	run -0 gslot info
	[[ $output =~ 1\ +RTX\ 3090\ +24G\ +8\.6\ +0000:1d:00\.0\ +exclusive ]]
	[[ $output == *"supports CUDA up to 13.0"*"CUDA 12.4"*"difference is normal"* && $output != *10de* ]]
	use_driver 470
	run -0 gslot info
	[[ $output == *"cannot run on this driver"* ]]
}

@test "info lists the cards on the bus when no driver works" {
	standin-gpu driver error 9
	add_card 0000:af:00.0
	add_card 0000:3b:00.0 nouveau
	run -0 gslot info
	[[ $output == *10de:2204*0000:3b:00.0*"held by nouveau"*0000:af:00.0*"no driver"*"not loaded"* ]]
	run -0 gslot info --json
	holds '.gpus == [] and .driver.working == false and (.pci_devices | map(.driver)) == ["nouveau", null]'
}

@test "info tells which GPU each cuda:N is" {
	standin-gpu set 2 capability 86
	run -0 gslot info --json
	holds '.cuda.devices | map(.index) == [2, 0, 1, 3]'
	CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=3,0 run -0 gslot info
	[[ $output == *"cuda:0 is GPU 3"*"cuda:1 is GPU 0"* && $output != *cuda:2* ]]
	CUDA_VISIBLE_DEVICES='' run -0 gslot info --json
	holds '.cuda | .devices == [] and .visible_devices == "" and (.fault | test("no CUDA-capable"))'
}

@test "info finds cuDNN by its header or its library, and nvcc off PATH" {
	cuda=$GSLOT_SYSROOT/usr/local/cuda
	put "$cuda/lib64/libcudnn.so.7.6.5"
	ln -s libcudnn.so.7.6.5 "$cuda/lib64/libcudnn.so.7"
	mv "$TEST_ROOT/bin" "$cuda"
	run -0 env PATH="$GSLOT_BUILD" gslot info
	[[ $output == *"CUDA 12.4 ($cuda/bin/nvcc, not on PATH)"*"7.6.5 ("* ]]
	put env/include/cudnn_version.h '#define CUDNN_'{'MAJOR 8','MINOR 9','PATCHLEVEL 2'}
	CONDA_PREFIX=$PWD/env run -0 gslot info --json
	holds '.cudnn.version == "8.9.2"'
}

@test "info --python reports each framework, even beside one that crashes" {
	use_python
	use_torch '"12.4"' 2
	put modules/tensorflow.py 'import os, sys' 'print("Illegal instruction", file=sys.stderr, flush=True)' 'os._exit(132)'
	run -0 gslot info --python
	[[ $output == *"2.5.1, built for GPUs with CUDA 12.4, cuDNN 9.1.0"*"sees 2 GPUs"* ]]
	[[ $output == *"TensorFlow"*"died: Illegal instruction"*"JAX"*"not installed" ]]
}

@test "info --python asks TensorFlow and JAX for their builds and GPUs" {
	use_python
	put modules/tensorflow.py 'from types import SimpleNamespace as Space' '__version__ = "2.14.0"' \
		'test = Space(is_built_with_cuda=lambda: True)' \
		'sysconfig = Space(get_build_info=lambda: {"cuda_version": "11.8", "cudnn_version": "8"})' \
		'config = Space(experimental=Space(list_physical_devices=lambda kind: [Space(name="/GPU:0")]))'
	put modules/jax.py 'from types import SimpleNamespace as Space' '__version__ = "0.4.30"' \
		'devices = lambda: [Space(platform="gpu", device_kind="Card")]'
	put modules/jaxlib.py
	put modules/jax_cuda12_plugin.py
	run -0 gslot info --json --python "$PYTHON"
	holds '.python.frameworks | map([.version, .cuda, .gpus]) ==
		[[null, null, []], ["2.14.0", "11.8", ["/GPU:0"]], ["0.4.30", "12", ["Card"]]]'
}

@test "--python refuses what is not an interpreter" {
	for program in ./missing true "$PWD"; do
		run -2 gslot info --python "$program"
		[[ $output == *"is not a Python 3"* ]]
	done
}
