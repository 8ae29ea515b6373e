# shellcheck shell=bash
# Completes commands and options in bash. The words come from tutti's own help.
_tutti() {
    local typed=${COMP_WORDS[COMP_CWORD]} words
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
    elif [[ $typed == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-[-a-z]\+\) .*/\1/p')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _tutti tutti
