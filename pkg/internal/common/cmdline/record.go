package cmdline

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/redact"
)

// An Event's message has room for this and for ours.
const longestReason = 500

func ReasonFlag() cli.Flag {
	return &cli.StringFlag{Category: "Record", Name: "reason", Usage: "put `TEXT`, such as a ticket's number, in each host's history and in Events"}
}

// Waivers are the options that do without a check, beside those among the package options.
var Waivers = []string{
	"accept-new-host-keys", "allow-downgrade", "ignore-alert", "ignore-daemonset", "ignore-unit", "no-rollback", "no-tls-verify", "try-blocked-drain",
}

// NewChangeID is for a command that is a change of its own. It looks like a saved plan's, which is the start of its checksum.
func NewChangeID() string {
	id := make([]byte, 6)
	_, _ = rand.Read(id) // it cannot fail
	return hex.EncodeToString(id)
}

func Author(c *cli.Context, packages agent.PackageOptions) (hoststate.Author, error) {
	account := fmt.Sprint("uid ", os.Getuid())
	if current, err := user.Current(); err == nil {
		account = current.Username
	}
	a := hoststate.Author{From: cmp.Or(os.Getenv("SUDO_USER"), account) + "@" + Hostname(), Reason: redact.Prose(layout.OneLine(c.String("reason"))), Waived: packages.Waivers()}
	if length := len([]rune(a.Reason)); length > longestReason {
		return a, Usage("--reason has %d characters; keep it to %d", length, longestReason)
	}
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		overridesACheck := slices.Contains(Waivers, name) || name == "max-unavailable"
		if !overridesACheck || !c.IsSet(name) {
			continue
		}
		switch flag.(type) {
		case *cli.StringSliceFlag:
			a.Waived = append(a.Waived, "--"+name+" "+strings.Join(CommaList(c, name), ","))
		case *cli.StringFlag:
			a.Waived = append(a.Waived, "--"+name+" "+c.String(name))
		default:
			if c.Bool(name) {
				a.Waived = append(a.Waived, "--"+name)
			}
		}
	}
	return a, nil
}

// Hostname names this machine.
func Hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "this host")
}
