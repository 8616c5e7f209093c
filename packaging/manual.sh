#!/bin/sh
# Usage: manual.sh HELP2MAN TOOL PAGE
# The page's one-line summary is the first sentence of the tool's help, after its usage lines.
summary=$("$2" --help | grep -vE '^(Usage:| )' | tr '\n' ' ' | sed 's/\. .*//; s/^ *//')
exec "$1" --no-info --source accel --name "$summary" --output "$3" "$2"
