# Completion for weft in fish. The program says what could be added to the word at the cursor.
function __weft_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l endings ($words[1] complete -- (commandline --current-process --cut-at-cursor) 2>/dev/null)
    if set -q endings[1]
        printf '%s\n' (string unescape -- "$typed")$endings
    else
        __fish_complete_path "$typed"
    end
end
complete --command weft --no-files --arguments '(__weft_complete)'
