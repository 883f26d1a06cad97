package packages

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/host/command"
)

// Payload is what some versions of one package put on a host, and run there.
type Payload struct {
	Paths, Directories []string
	// Digests has those of each path's versions, each once.
	Digests map[string][]string
	// Scripted says that it has a scriptlet, or a trigger on another package, that may do anything.
	Scripted bool
	// Watches has the beginnings of the paths that its file triggers are for.
	Watches []string
}

// With is the payload of two versions.
func (p Payload) With(other Payload) Payload {
	digests := map[string][]string{}
	for _, path := range slices.Concat(p.Paths, other.Paths) {
		digests[path] = lists.Union(p.Digests[path], other.Digests[path]...)
	}
	return Payload{
		Paths: slices.Concat(p.Paths, other.Paths), Directories: slices.Concat(p.Directories, other.Directories), Digests: digests,
		Scripted: p.Scripted || other.Scripted, Watches: slices.Concat(p.Watches, other.Watches),
	}
}

// Lines of rpm --scripts that start nothing, or only bring the caches of libraries and manuals up to date.
var inertLine = regexp.MustCompile(`^(|#.*|fi|:|exit 0|\w+ scriptlet \(using /bin/(ba)?sh\):|if \[ [\w$"/.= -]+ \] *; *then|` +
	`(\w+ program: )?(/usr)?/sbin/(ldconfig|install-info)( [\w/.=-]+)*( *(2|&)?> */dev/null)?( *\|\| *:)?)$`)

// PayloadOf takes the names of installed packages, or -p and the paths of files.
func (m *Manager) PayloadOf(ctx context.Context, operands ...string) (payload Payload, _ error) {
	format := `[%{FILEMODES:perms} :%{FILEDIGESTS} %{FILENAMES}\n]`
	if !m.Yum { // RHEL 7's rpm has no file triggers
		format += `[watches : %{FILETRIGGERNAME}\n][watches : %{TRANSFILETRIGGERNAME}\n]`
	}
	files, err := command.Run(ctx, append([]string{"rpm", "-q", "--nosignature", "--qf", format}, operands...)...)
	if err != nil {
		return payload, err
	}
	payload.Digests = map[string][]string{}
	for line := range strings.Lines(files.Stdout) {
		switch f := strings.SplitN(strings.TrimRight(line, "\n"), " ", 3); {
		case len(f) < 3:
		case strings.HasPrefix(f[0], "d"):
			payload.Directories = append(payload.Directories, f[2])
		case f[0] == "watches":
			payload.Watches = append(payload.Watches, f[2])
		default:
			payload.Paths = append(payload.Paths, f[2])
			payload.Digests[f[2]] = lists.Union(payload.Digests[f[2]], f[1])
		}
	}
	scripts, err := command.Run(ctx, append([]string{"rpm", "-q", "--nosignature", "--scripts", "--triggers"}, operands...)...)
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
