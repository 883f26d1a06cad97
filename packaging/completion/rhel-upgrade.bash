# bash completion for rhel-upgrade. The program offers commands, options, nodes, pools and values; the rest are file names.
_rhel_upgrade() {
  local word words=()
  # bash takes --reboot=never for three words.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || words+=("$word")
  done
  mapfile -t COMPREPLY < <(rhel-upgrade __complete "${words[@]}" "${COMP_WORDS[COMP_CWORD]#=}" 2>/dev/null </dev/null)
}
complete -o default -F _rhel_upgrade rhel-upgrade
