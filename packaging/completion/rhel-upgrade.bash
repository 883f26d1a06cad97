# bash completion for rhel-upgrade. The program lists its commands and options; values fall back to file names.
_rhel_upgrade() {
  local current=${COMP_WORDS[COMP_CWORD]} word request=()
  # Only plain words before the first option are passed on, so that completing can never start work.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word =~ ^[a-z]+$ ]] || break
    request+=("$word")
  done
  if [[ $current == -* ]]; then
    request=("${request[@]:-upgrade}" -)
  elif ((${#request[@]} < COMP_CWORD - 1)); then
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$(rhel-upgrade "${request[@]}" --generate-bash-completion 2>/dev/null)" -- "$current")
}
complete -o default -F _rhel_upgrade rhel-upgrade
