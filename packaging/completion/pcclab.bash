# shellcheck shell=bash
# Completion for bash. The program itself says what may come next.
_pcclab() {
    # COMP_WORDS would split KEY=VALUE, and readline replaces only what follows the last = or :.
    local line=${COMP_LINE:0:COMP_POINT} words answer
    # shellcheck disable=SC2162 # A backslash keeps a space in its word.
    read -a words <<<"$line"
    [[ $line != *[^\\][[:space:]] ]] || words+=("")
    local typed=${words[-1]}
    local kept=${typed%"${typed##*[=:]}"}
    mapfile -t answer < <("${words[0]/#\~/$HOME}" complete -- "${words[@]:1}" 2>/dev/null)
    COMPREPLY=("${answer[@]:1}")
    COMPREPLY=("${COMPREPLY[@]#"$kept"}")
    [[ ${answer[0]:-} == files ]] || return 0

    local files
    mapfile -t files < <(compgen -f -- "${typed#"$kept"}")
    COMPREPLY+=("${files[@]}")
    ((${#files[@]} == 0)) || compopt -o filenames
}
complete -F _pcclab pcclab
