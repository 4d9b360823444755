#compdef weft
# Completion for weft in zsh. The program says what could be added to the word at the cursor.
local ending typed=${(Q)PREFIX}
local -a whole open
[[ -z $compstate[quote] ]] || typed=$PREFIX
${(Q)~words[1]} complete -- "$words[1,CURRENT-1] ${(q)typed}" 2>/dev/null |
    while IFS= read -r ending; do
        if [[ $ending == *[/=] ]]; then
            open+=("$typed$ending")
        else
            whole+=("$typed$ending")
        fi
    done
(($#whole + $#open)) || { _files; return }
compadd -a whole
compadd -S '' -a open
return 0
