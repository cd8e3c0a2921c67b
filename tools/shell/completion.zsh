#compdef rankwise
# Completion for rankwise. All that it offers comes from `rankwise --help` and from the coordinator.

_rankwise() {
    local program=${~words[1]} line
    local -a help choices match mbegin mend
    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
        choices=(${(f)"$($program --help | sed -nE '/^Commands:/,$s/^  ([a-z-]+) +/\1:/p')"})
        _describe command choices
        return
    fi
    shift words
    ((CURRENT--))
    help=(${(f)"$($program help $words[1] 2>/dev/null)"})
    for line in $help; do
        [[ $line =~ '^  ((-.), )?(--[a-z-]+)(=([^ ]+))? +(.*)' ]] || continue
        local summary="[${${match[6]//\[/\\[}//\]/\\]}]" value=${match[5]:+:$match[5]:$(_rankwise_action $match[5])}
        choices+=("$match[3]${value:+=}$summary$value" ${match[2]:+"$match[2]$summary$value"})
    done
    _arguments -S $choices "*:operand:$(_rankwise_action ${${=help[2]}[-1]})"
}

# How _arguments is to complete a value that --help calls so.
_rankwise_action() {
    case $1 in
    *ID*) print '{_rankwise_rows jobs --since 1d}' ;;
    NODE*) print '{_rankwise_rows nodes}' ;;
    [a-z]*\|*) print "(${1//\|/ })" ;;
    *) print _files ;;
    esac
}

# Offers the first column of a command's table.
_rankwise_rows() {
    compadd -- ${(f)"$($program "$@" 2>/dev/null | awk 'NR > 1 { print $1 }')"}
}

if [[ $funcstack[1] == _rankwise ]]; then _rankwise "$@"; else compdef _rankwise rankwise; fi
