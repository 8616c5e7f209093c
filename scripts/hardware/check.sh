#!/bin/sh
# Checks every device in this machine, and writes report.txt and a snapshot. It changes no device
# setting. docs/hardware-check.md says what it does.
# Usage: scripts/hardware/check.sh BUILD_DIRECTORY OUTPUT_DIRECTORY
# With QUICK=1 each timing is taken as few times as it can be.
set -u
here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${1:?the build directory}" && pwd)
out=${2:?the output directory}
bin=$build/bin
mkdir -p "$out" && rm -rf "$out/snapshot" && : >"$out/report.txt" || exit 2
summary=
status=0

record() {
    summary=$(printf '%s\n  %-8s %s' "$summary" "$1" "$2")
}

# step NAME COMMAND... runs it into the report. Status 77 means that there was nothing to check.
step() {
    name=$1
    shift
    echo "hardware-check: $name" >&2
    printf '\n== %s\n' "$name" >>"$out/report.txt"
    "$@" >>"$out/report.txt" 2>&1
    case $? in
    0) record passed "$name" ;;
    77) record skipped "$name" ;;
    *) record FAILED "$name" && status=1 ;;
    esac
}

nothing() {
    echo "$*"
    return 77
}

# listed BACKEND FIELD... prints those fields of each of its devices, joined by ", ".
listed() {
    backend=$1
    shift
    awk -v backend="$backend" -v fields="$*" '
        /^      "[a-z_]*": / {
            key = substr($1, 2, length($1) - 3)
            sub(/^[^:]*: "?/, ""); sub(/"?,?$/, "")
            device[key] = $0
        }
        /^    }/ && device["backend"] == backend {
            count = split(fields, wanted, " ")
            for (i = 1; i <= count; i++) printf "%s%s", device[wanted[i]], i < count ? ", " : "\n"
        }
        /^    }/ { split("", device) }' "$out/devices.json"
}

# agree OURS THEIRS TOOL compares two lists, whatever their order.
agree() {
    ours=$(echo "$1" | sort -u)
    theirs=$(echo "$2" | sort -u)
    printf 'accel-ls:\n%s\n%s:\n%s\n' "$ours" "$3" "$theirs"
    [ -n "$ours" ] && [ "$ours" = "$theirs" ]
}

has() {
    command -v "$1" >/dev/null && [ -n "$(listed "$2" id)" ]
}

list_devices() {
    "$bin/accel-ls" --version && uname -srm &&
        "$bin/accel-ls" --wake --json --snapshot "$out/snapshot" >"$out/devices.json" &&
        "$bin/accel-ls" --wide --root "$out/snapshot" && "$bin/accel-ls" --wake --backends
}

interplay() {
    python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))' 2>/dev/null ||
        nothing "PyTorch is not installed" || return
    python3 "$here/torch_interplay.py" "$build/lib/libaccel.so" before &&
        python3 "$here/torch_interplay.py" "$build/lib/libaccel.so" after
}

step "listing and snapshot" list_devices
step accel-conform "$bin/accel-conform" --no-shared
step accel-bench "$bin/accel-bench" --select gpu,npu,cpu,opencl ${QUICK:+--seconds=0}
# shellcheck disable=SC1091
. "$here/vendors.sh"
step "PyTorch interplay" interplay

printf '\n== summary%s\n' "$summary" | tee -a "$out/report.txt"
echo "The report and the snapshot are in $out."
exit $status
