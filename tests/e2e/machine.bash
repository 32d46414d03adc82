# A pretend machine for the tests of info and doctor.
# shellcheck shell=bash

setup() {
	common_setup
	unset VIRTUAL_ENV CONDA_PREFIX MODULEPATH
	export GSLOT_SYSROOT=$TEST_ROOT/root
	export PATH=$TEST_ROOT/bin:$PATH
	use_nvcc 12.4
}

# put FILE [LINE]...
put() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >"$1"
}

use_nvcc() {
	put "$TEST_ROOT/bin/nvcc" '#!/bin/sh' "echo 'Cuda compilation tools, release $1, V$1.89'"
	chmod +x "$TEST_ROOT/bin/nvcc"
}

# add_card ADDRESS [KERNEL-MODULE]
add_card() {
	local card=$GSLOT_SYSROOT/sys/bus/pci/devices/$1
	put "$card/vendor" 0x10de
	put "$card/class" 0x030000
	put "$card/device" 0x2204
	[[ -z ${2-} ]] || ln -s "../../drivers/$2" "$card/driver"
}

# Sets PYTHON to an interpreter that sees only the modules in ./modules.
use_python() {
	local real
	real=$(PATH=/usr/bin:$PATH command -v python3) || skip "there is no python3"
	PYTHON=$TEST_ROOT/bin/python
	put "$PYTHON" '#!/bin/sh' "PYTHONPATH='$PWD/modules' exec '$real' -BS \"\$@\""
	chmod +x "$PYTHON"
}

# use_torch CUDA GPUS [ARCHITECTURES]: each is a Python expression.
use_torch() {
	put modules/torch.py 'from types import SimpleNamespace as Space' \
		'__version__ = "2.5.1"' "version = Space(cuda=$1)" \
		'backends = Space(cudnn=Space(version=lambda: 90100))' \
		"cuda = Space(is_available=lambda: $2 > 0, device_count=lambda: $2," \
		"    get_device_name=lambda i: 'Card', get_arch_list=lambda: ${3:-[]})"
}

# holds FILTER: of the JSON in $output.
holds() {
	# shellcheck disable=SC2154 # bats' `run` sets it.
	jq -ne --argjson output "$output" "\$output | $1" >/dev/null || fail "not so: $1"
}
