# Bash completion for accel's tools. Options come from each tool's --help, and devices from a scan.

_accel_selectors() {
    echo gpu npu cpu idle integrated else
    "$1" --no-probe --json 2>/dev/null |
        sed -nE 's/^      "(id|backend|vendor)": "([A-Za-z0-9_:./-]*)",$/\2/p'
}

_accel_complete() {
    # Bash splits words at colons, which ids have, so the line is split again at blanks only.
    local tool=$1 line=${COMP_LINE:0:COMP_POINT} words choices
    local word=${line##* }
    read -ra words <<<"${line%"$word"}"
    COMPREPLY=()
    if [[ $tool == *accel-run && ${words[-1]} == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
    elif [[ " ${words[*]} " == *" -- "* ]]; then
        return
    elif [[ ${words[-1]} == --select || ${words[-1]} == -s ]]; then
        choices=$(_accel_selectors "${tool%accel-*}accel-ls")
    elif [[ $word == -* ]]; then
        choices=$("$tool" --help | sed -nE 's/^ +(-[[:alpha:]], )?(--[a-z_-]+).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
    COMPREPLY=("${COMPREPLY[@]#"${word%"$2"}"}")
}

complete -o default -F _accel_complete accel-ls accel-run accel-doctor accel-check accel-bench \
    accel-conform
