#!/usr/bin/env bash
# Completion for rankwise. All that it offers comes from `rankwise --help` and from the coordinator.

# Prints the choices for a word, one a line: PROGRAM COMMAND PREVIOUS_WORD WORD.
_rankwise_choices() {
    local program=$1 command=$2 previous=$3 word=$4 help value
    if [[ -z $command || $command == help ]]; then
        "$program" --help | awk '/^Commands:/ { on = 1 } on && /^  / { print $1 }'
        return
    fi
    help=$("$program" help "$command")
    value=$(awk -v flag="$previous" '/^  -/ {
        split($1 ~ /,$/ ? $2 : $1, long, "=")
        if (flag == long[1] || flag "," == $1) print long[2]
    }' <<<"$help")
    [[ -n $value || $word != -* ]] || value=OPTION
    case ${value:=$(sed -n '2s/.* //p' <<<"$help")} in
    OPTION) sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help" ;;
    *ID*) "$program" jobs --since 1d | awk '$1 ~ /^[0-9]+$/ { print $1 }' ;;
    NODE*) "$program" nodes | awk 'NR > 1 { print $1 }' ;;
    [a-z]*\|*) tr '|' '\n' <<<"$value" ;;
    esac
}

_rankwise() {
    local word=$2 previous=$3 command='' choice i
    ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()
    # What follows "--" is the job's own.
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} != -- ]] || return 0
    done
    # Not compgen -W, which would expand a node's name as if it were typed.
    while IFS= read -r choice; do
        [[ $choice != "$word"* ]] || COMPREPLY+=("$(printf %q "$choice")")
    done < <(_rankwise_choices "${1/#\~/$HOME}" "$command" "$previous" "$word" 2>/dev/null)
}

complete -o default -o bashdefault -F _rankwise rankwise
