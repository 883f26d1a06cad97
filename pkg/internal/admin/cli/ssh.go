package cli

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
)

// Secrets come from the environment or the terminal, as a command line is public.
const (
	sudoPasswordVariable = "RHEL_UPGRADE_SUDO_PASSWORD"
	passphraseVariable   = "RHEL_UPGRADE_KEY_PASSPHRASE"
)

func sshFlags() []cli.Flag {
	const category = "SSH"
	return []cli.Flag{
		&cli.StringFlag{Category: category, Name: "ssh", Usage: "the `CLIENT`: builtin, or system for OpenSSH (default: builtin, but system in FIPS mode and for what builtin cannot do)"},
		&cli.StringFlag{Category: category, Name: "ssh-host", Usage: "reach the node at `ADDRESS`; without --node, work on whichever node that is"},
		&cli.StringFlag{Category: category, Name: "ssh-user", Usage: "log in as `USER`, who is root or may sudo"},
		&cli.UintFlag{Category: category, Name: "ssh-port", Usage: "connect to `PORT`", DefaultText: "22"},
		&cli.StringSliceFlag{Category: category, Name: "ssh-key", KeepSpace: true, Usage: "offer the key `FILE` (passphrase: asked for, or $" + passphraseVariable + ")"},
		&cli.StringFlag{Category: category, Name: "ssh-config", Usage: "read `FILE` in place of ~/.ssh/config"},
		&cli.StringSliceFlag{Category: category, Name: "ssh-arg", KeepSpace: true, Usage: "pass `ARGUMENT` to OpenSSH; implies --ssh=system"},
		&cli.StringFlag{Category: category, Name: "jump", Usage: "go through the bastions `[USER@]HOST[:PORT],...`"},
		&cli.BoolFlag{Category: category, Name: "accept-new-host-keys", Usage: "record unknown host keys; a changed key is still refused", DisableDefaultText: true},
		&cli.BoolFlag{Category: category, Name: "ask-sudo-password", Usage: "ask for sudo's password (or set $" + sudoPasswordVariable + ")", DisableDefaultText: true},
		&cli.IntFlag{Category: category, Name: "parallel", Value: 8, Usage: "prepare at most `N` hosts at once, and keep at most N connections open"},
		&cli.StringFlag{Category: category, Name: "host-binary", Usage: "upload `FILE`, for hosts of another architecture"},
		&cli.StringFlag{Category: category, Name: "host-dir", Value: agent.DefaultProgramDir, Usage: "upload to the root-owned `DIR`"},
	}
}

func sshSettings(c *cli.Context) (remote.Settings, error) {
	s := remote.Settings{
		Host: c.String("ssh-host"), User: c.String("ssh-user"), Port: int(c.Uint("ssh-port")), KeyFiles: c.StringSlice("ssh-key"),
		Jump: c.String("jump"), ConfigFile: c.String("ssh-config"), Args: c.StringSlice("ssh-arg"), AcceptNewHostKeys: c.Bool("accept-new-host-keys"),
		SudoPassword: os.Getenv(sudoPasswordVariable), Program: c.String("host-binary"), ProgramDir: c.String("host-dir"),
	}
	fips, _ := os.ReadFile("/proc/sys/crypto/fips_enabled") // absent where the kernel has no such mode
	var err error
	if s.System, err = useSystemSSH(c.String("ssh"), s.Args != nil, string(fips) == "1\n"); err != nil {
		return s, err
	}
	s.Builtin = strings.EqualFold(c.String("ssh"), "builtin")
	if !path.IsAbs(s.ProgramDir) || strings.ContainsAny(s.ProgramDir, "\n\r%$\\\"") {
		return s, cmdline.Usage("--host-dir needs an absolute path with none of %% $ \\ \", which systemd would expand")
	}
	for _, file := range append([]string{s.ConfigFile, s.Program}, s.KeyFiles...) {
		if _, err := os.Stat(file); err != nil && file != "" && !strings.HasPrefix(file, "~/") {
			return s, cmdline.Usage("%w; check the path", err)
		}
	}
	if c.Bool("ask-sudo-password") {
		if s.SudoPassword, err = askSecret("sudo password: "); err != nil {
			return s, cmdline.Usage("%w; set %s", err, sudoPasswordVariable)
		}
	}
	return s, nil
}

func useSystemSSH(choice string, haveArgs, fips bool) (bool, error) {
	switch client := strings.ToLower(choice); {
	case client == "":
		return haveArgs || fips, nil // only OpenSSH follows the site's crypto policy
	case client == "system":
		return true, nil
	case client != "builtin":
		return false, cmdline.Usage("--ssh takes builtin or system, not %q", choice)
	case haveArgs:
		return false, cmdline.Usage("--ssh-arg needs --ssh=system")
	}
	return false, nil
}

func askPassphrase(keyFile string) (string, error) {
	if passphrase, set := os.LookupEnv(passphraseVariable); set {
		return passphrase, nil
	}
	passphrase, err := askSecret("Passphrase for " + keyFile + ": ")
	if err != nil {
		return "", fmt.Errorf("%w, and %s is not set", err, passphraseVariable)
	}
	return passphrase, nil
}

func askSecret(prompt string) (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", errors.New("there is no terminal to ask on")
	}
	fmt.Fprint(os.Stderr, prompt)
	secret, err := term.ReadPassword(int(os.Stdin.Fd()))
	fmt.Fprintln(os.Stderr)
	return string(secret), err
}
