#compdef rhel-upgrade
# The program offers commands, options, nodes, pools and values; the rest are file names.
local -a offers
offers=(${(f)"$(rhel-upgrade __complete "${(@)words[2,CURRENT]}" 2>/dev/null </dev/null)"})
if (( $#offers )); then
  compadd -a offers
else
  _files
fi
