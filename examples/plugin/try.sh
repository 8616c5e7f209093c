#!/bin/sh
# Runs a command on the imaginary machine, with the plugin and the vendor's library from build/.
# Usage: sh try.sh COMMAND...
# The machine's /sys and /dev replace the real ones in a private mount namespace, without root.
set -eu
here=$(dirname "$(realpath "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export ACCEL_PLUGIN_PATH="$here/build" ACCEL_LOCK_DIR="${ACCEL_LOCK_DIR:-$here/build/locks}"
export LD_LIBRARY_PATH="$here/build/vendor${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# A user cannot make device nodes, so /dev/zero is bound in the place of each.
unshare --map-root-user --mount sh -ec '
    sys=$1 dev=$2
    shift 2
    mount -t tmpfs dev "$dev"
    for node in null zero urandom skeleton0 skeleton1; do
        touch "$dev/$node"
        if [ -e /dev/$node ]; then mount --bind /dev/$node "$dev/$node"
        else mount --bind /dev/zero "$dev/$node"; fi
    done
    mount --rbind "$dev" /dev
    mount --bind "$sys" /sys
    exec "$@"' try "$here/machine/sys" "$scratch" "$@"
