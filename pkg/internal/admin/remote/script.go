package remote

import (
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/common/agent"
)

// Lines that the script prints, to be told from banners and noisy start-up files.
const (
	passwordMark = "rhel-upgrade:password"
	hostMark     = "rhel-upgrade:host "
	uploadMark   = "rhel-upgrade:upload"
)

// script runs as root. It is constant: every value reaches it on standard input.
// It reports the architecture and any installed version, reads which program to run, and takes an upload if it must.
const script = `
PATH=/usr/sbin:/usr/bin:/sbin:/bin
if [ -t 0 ]; then stty raw -echo; fi
printf "\n` + hostMark + `%s %s\n" "$(uname -m)" "$(` + agent.InstalledProgram + ` --version 2>/dev/null </dev/null)"
read -r sum && read -r size packed && read -r dir || exit
if [ "$sum" = installed ]; then exec ` + agent.InstalledProgram + ` host agent; fi
whole() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$sum  -" ]; }
program="$dir/` + agent.KeptProgram + `"
if whole "$program"; then exec "$program" host agent; fi
find "$dir" -maxdepth 1 -name "` + agent.UploadPattern + `" -mmin +60 -delete
program=$(mktemp "$dir/.rhel-upgrade.XXXXXX") || exit
discard() { rm -f "$program"; }
trap discard EXIT
trap exit HUP INT TERM PIPE
echo ` + uploadMark + `
head -c "$size" | if [ "$packed" = true ]; then gzip -dc; else cat; fi >"$program" || exit
whole "$program" || { echo "the upload has the wrong SHA-256"; exit; }
chmod 755 "$program" && "$program" host agent
`

// commandLine starts the script as root. It is a single line, which every login shell can take.
func commandLine(havePassword bool) string {
	sudo := "sudo -n"
	if havePassword {
		sudo = `sudo -S -p "$(printf "\n` + passwordMark + `\n ")"`
	}
	asRoot := `exec 2>&1; export LC_ALL=C; if [ "$(id -u)" = 0 ]; then exec /bin/sh -c "$0"; fi; exec ` + sudo + ` /bin/sh -c "$0"`
	return shellquote.Join("/bin/sh", "-c", asRoot, strings.ReplaceAll(strings.TrimSpace(script), "\n", "; "))
}
