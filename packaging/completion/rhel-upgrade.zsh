#compdef rhel-upgrade
# The program lists its commands and options; values fall back to file names.
local word
local -a request offers
# Only plain words before the first option are passed on, so that completing can never start work.
for word in "${(@)words[2,CURRENT-1]}"; do
  [[ $word =~ '^[a-z]+$' ]] || break
  request+=("$word")
done
if [[ ${words[CURRENT]} == -* ]]; then
  request=(${request:-upgrade} -)
elif (( $#request < CURRENT - 2 )); then
  _files
  return
fi
offers=(${(f)"$(rhel-upgrade $request --generate-bash-completion 2>/dev/null)"})
compadd -a offers
