# Completion for weft in bash. The program says what could be added to the word at the cursor.
_weft() {
    local line=${COMP_LINE:0:COMP_POINT} word=$2 ending
    local before=${line%"$word"}
    COMPREPLY=()
    while IFS= read -r ending; do
        # Inside an open quote, nothing needs a backslash.
        [[ -z $ending || $before == *[\"\'] ]] || printf -v ending %q "$ending"
        COMPREPLY+=("$word$ending")
    done < <("${1/#\~\//$HOME/}" complete -- "$line" 2>/dev/null)
    [[ ${COMPREPLY[0]:-} != *[/=] ]] || compopt -o nospace
}
complete -o default -F _weft weft
