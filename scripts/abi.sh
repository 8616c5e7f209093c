#!/bin/sh
# The record of the released ABI, in tests/abi. It is never renewed after a release.
# Usage: scripts/abi.sh check|record BUILD_DIRECTORY
set -eu
cd "$(dirname "$0")/.."
library=$2/lib/libaccel.so

describe() {
    abidw --headers-dir include --drop-private-types --drop-undefined-syms --no-architecture \
        --no-corpus-path --no-comp-dir-path --no-elf-needed --no-show-locs --no-parameter-names \
        --short-locs "$library"
}

case $1 in
check)
    current=$(mktemp)
    trap 'rm -f "$current"' EXIT
    describe >"$current"
    abidiff --no-added-syms --leaf-changes-only --suppressions tests/abi/growth.suppressions \
        tests/abi/libaccel.abi "$current"
    ;;
record)
    describe >tests/abi/libaccel.abi
    # All of the headers as one, without comments, each after those that it includes.
    headers=$(cd include && find accel -name '*.h' | sort | sed 's/^/-include /')
    # shellcheck disable=SC2086
    order=$(gcc -Iinclude -MM $headers -x c /dev/null | grep -o 'include/accel/[a-z_/]*\.h' |
        while read -r header; do
            echo "$header $header"
            sed -n "s|^#include <\(accel/.*\)>|include/\1 $header|p" "$header"
        done | tsort)
    {
        echo "/* The public headers of the first release. scripts/abi.sh made this; do not edit it. */"
        for header in $order; do
            grep -v '^#include <accel/' "$header" | sed -z 's/\\\n//g' |
                gcc -fpreprocessed -dD -E -P -w -x c -
        done
    } >tests/abi/first.inc
    ;;
esac
