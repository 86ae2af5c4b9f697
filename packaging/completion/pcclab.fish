# Completion for fish. The program itself says what may come next.
function __pcclab_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l answer ($words[1] complete -- $words[2..] "$typed" 2>/dev/null)
    string join \n -- $answer[2..]
    test "$answer[1]" = files; and __fish_complete_path "$typed"
end
complete --command pcclab --no-files --arguments '(__pcclab_complete)'
