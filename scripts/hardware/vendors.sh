# The steps of check.sh that set accel beside each vendor's own tools.

# MIG instances and sleeping cards leave nvidia-smi's list of whole cards as it is. A card that
# nvidia-smi has and accel misses or cannot use fails here, since the other steps pass over it.
compare_nvidia() {
    command -v nvidia-smi >/dev/null || nothing "needs nvidia-smi" || return
    cards=$(nvidia-smi --query-gpu=index,pci.bus_id,compute_cap --format=csv,noheader) ||
        has nvidia-smi cuda || nothing "needs an NVIDIA card" || return
    agree "$(listed cuda state group_id pci arch | sed -nE 's/^(ready|hidden|busy), //p')" \
        "$(echo "$cards" | tr A-F a-f |
            sed -E 's/, 0000([0-9a-f]{4}:)/, \1/; s/, ([0-9]+)\.([0-9])$/, sm_\1\2/; s/\[N\/a\]/null/')" \
        nvidia-smi
}

compare_amd() {
    has rocm-smi hip || nothing "needs an AMD card and rocm-smi" || return
    agree "$(listed hip pci | cut -d. -f1)" \
        "$(rocm-smi --showbus | grep -oiE '[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}' | tr A-F a-f)" rocm-smi
}

compare_intel() {
    has xpu-smi level_zero || nothing "needs an Intel card and xpu-smi" || return
    agree "$(listed level_zero kind pci | sed -n 's/^gpu, //p')" \
        "$(xpu-smi discovery | grep -oE '[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]')" xpu-smi
}

compare_hailo() {
    has hailortcli hailo || nothing "needs a Hailo module and hailortcli" || return
    agree "$(listed hailo pci | grep -v null)" \
        "$(hailortcli scan | grep -oE '[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]')" hailortcli
}

# A card that another backend has goes by that backend's name, so only the others are compared.
compare_opencl() {
    has clinfo opencl || nothing "needs an OpenCL device of its own and clinfo" || return
    names=$(listed opencl name)
    agree "$names" "$(clinfo -l | sed -n 's/.*Device #[0-9]*: *//p' | sed 's/ *$//' | grep -xF "$names")" clinfo
}

step "the same cards as nvidia-smi" compare_nvidia
step "the same cards as rocm-smi" compare_amd
step "the same cards as xpu-smi" compare_intel
step "the same modules as hailortcli" compare_hailo
step "the same devices as clinfo" compare_opencl

# beside BACKEND [ARGUMENT] times the same work through accel and through the vendor's API.
beside() {
    index=$(listed "$1" state device_index | sed -n 's/^ready, //p' | head -n 1)
    [ -n "$index" ] && [ -x "$build/benchmarks/$1-overhead" ] ||
        nothing "needs a ready $1 device and its headers" || return
    times=$("$build/benchmarks/$1-overhead" "$1:$index" ${2:+"$2"}) || return
    echo "$times" | awk '{ printf "%-9s %10.2f us, native %10.2f us: %.3f times\n", $1, $2 * 1e6, $3 * 1e6, $2 / $3 }'
}

step "beside the CUDA driver API" beside cuda "${QUICK:+1}"
step "beside OpenCL" beside opencl "${QUICK:+1}"
