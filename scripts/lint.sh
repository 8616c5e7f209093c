#!/bin/sh
# Runs every linter on the tracked files, or on the files given. Needs a build with the tests.
# Usage: scripts/lint.sh BUILD_DIRECTORY [FILE...]
set -eu
cd "$(dirname "$0")/.."
build=$1
shift
downloads=${XDG_CACHE_HOME:-$HOME/.cache}/accel-tests
tools=$downloads/lint/bin

git ls-files -z -- "$@" | grep -z '\.[ch]$' | xargs -0r clang-format --dry-run --Werror
git ls-files -z -- "$@" | grep -z '\.py$' | xargs -0r "$tools/ruff" check -q
git ls-files -z -- "$@" | grep -z '\.py$' | xargs -0r "$tools/ruff" format -q --check
[ $# -gt 0 ] || "$tools/mypy"
# The analyzer leaves a function after 40,000 states; its default takes three times as long.
git ls-files -z -- "$@" | grep -z '\.c$' |
    xargs -0r -n 4 -P "$(nproc)" clang-tidy --quiet -p "$build" --extra-arg=-fno-caret-diagnostics \
        --extra-arg=-Xclang --extra-arg=-analyzer-config \
        --extra-arg=-Xclang --extra-arg=max-nodes=40000 \
        --extra-arg=-I"$PWD/include" --extra-arg=-I"$PWD/sdk/include" \
        --extra-arg=-idirafter"$downloads/llama/include" \
        --extra-arg=-idirafter"$downloads/onnxruntime/include/onnxruntime/core/session"
