# Completion for fftd and fftctl. It reads their --help, so it knows every command, flag and choice.
# shellcheck shell=bash

_fftd_complete() {
    local program=${1/#\~/~} current=$2 previous=$3 help commands word value words=
    help=$("$program" --help 2>/dev/null) || return
    commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            help=$("$program" "$word" --help 2>/dev/null)
            commands=
            break
        fi
    done

    if [[ $help == "Usage: fftctl exec "* && " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
        COMPREPLY=()
        [[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$current" | sort -u)
        return
    fi

    # Bash makes three words of --flag=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    value=$(awk -v flag="$previous" 'index($0, "  " flag " ") == 1 && flag ~ /^--/ &&
        $2 ~ /\||^[^a-z]+$/ { print $2 }' <<<"$help")
    if [[ $value ]]; then
        words=$(tr '|' '\n' <<<"$value" | grep '^[a-z]')
    elif [[ $current == -* ]]; then
        words=$(sed -n 's/^  \(--[a-z][a-z0-9-]*\).*/\1/p' <<<"$help")
    else
        words=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _fftd_complete fftd fftctl
