package packages

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
)

// Payload is what some versions of one package put on a host, and run there.
type Payload struct {
	Paths []string
	// Scripted says that it has a scriptlet or a trigger that may do anything.
	Scripted bool
}

// Lines of rpm --scripts that start nothing, or only bring the caches of libraries and manuals up to date.
var inertLine = regexp.MustCompile(`^(|#.*|fi|:|exit 0|\w+ scriptlet \(using /bin/(ba)?sh\):|if \[ [\w$"/.= -]+ \] *; *then|` +
	`(\w+ program: )?(/usr)?/sbin/(ldconfig|install-info)( [\w/.=-]+)*( *(2|&)?> */dev/null)?( *\|\| *:)?)$`)

// PayloadOf takes the names of installed packages, or -p and the paths of files.
func (m *Manager) PayloadOf(ctx context.Context, operands ...string) (payload Payload, _ error) {
	paths, err := command.Run(ctx, append([]string{"rpm", "-q", "--nosignature", "--qf", `[%{FILEMODES:perms} %{FILENAMES}\n]`}, operands...)...)
	if err != nil {
		return payload, err
	}
	for line := range strings.Lines(paths.Stdout) {
		if mode, path, _ := strings.Cut(strings.TrimRight(line, "\n"), " "); mode != "" && mode[0] != 'd' {
			payload.Paths = append(payload.Paths, path)
		}
	}
	query := []string{"rpm", "-q", "--nosignature", "--scripts", "--triggers"}
	if !m.Yum {
		query = append(query, "--filetriggers")
	}
	scripts, err := command.Run(ctx, append(query, operands...)...)
	payload.Scripted = slices.ContainsFunc(strings.Split(scripts.Stdout, "\n"), func(line string) bool { return !inertLine.MatchString(strings.TrimSpace(line)) })
	return payload, err
}

// Trigger is an installed package's script that runs when another package, or a path that begins so, changes.
type Trigger struct{ Owner, On string }

// These only keep caches up to date.
var cacheKeepers = []string{"glibc", "glibc-common", "info", "man-db"}

// Triggers lists the others.
func (m *Manager) Triggers(ctx context.Context) (triggers []Trigger, _ error) {
	format := `[%{=NAME} %{TRIGGERNAME}\n]`
	if !m.Yum { // RHEL 7's rpm has none on paths
		format += `[%{=NAME} %{FILETRIGGERNAME}\n][%{=NAME} %{TRANSFILETRIGGERNAME}\n]`
	}
	output, err := command.Run(ctx, "rpm", "-qa", "--nodigest", "--nosignature", "--qf", format)
	for line := range strings.Lines(output.Stdout) {
		if owner, on, _ := strings.Cut(strings.TrimSpace(line), " "); on != "" && !slices.Contains(cacheKeepers, owner) {
			triggers = append(triggers, Trigger{owner, on})
		}
	}
	return triggers, err
}
