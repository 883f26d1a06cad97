package packages

import (
	"context"
	"crypto/rand"
	"errors"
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

// Lines of rpm --scripts that start nothing, or only bring the caches of libraries and manuals up to date.
var inertLine = regexp.MustCompile(`^(|#.*|fi|:|exit 0|\w+ scriptlet \(using /bin/(ba)?sh\):|if \[ [\w$"/.= -]+ \] *; *then|` +
	`(\w+ program: )?(/usr)?/sbin/(ldconfig|install-info)( [\w/.=-]+)*( *(2|&)?> */dev/null)?( *\|\| *:)?)$`)

// Payloads goes by the packages' names.
type Payloads map[string]Payload

// ReadPayloads has those of some installed packages and of some RPM files. To start rpm for each would take seconds.
func (m *Manager) ReadPayloads(ctx context.Context, installed, files []string) (Payloads, error) {
	payloads := Payloads{}
	return payloads, errors.Join(m.addPayloads(ctx, payloads, "--", installed), m.addPayloads(ctx, payloads, "-p", files))
}

func (m *Manager) addPayloads(ctx context.Context, payloads Payloads, kind string, operands []string) error {
	if len(operands) == 0 {
		return nil
	}
	// No script can have these in its text.
	nextPackage, scriptsFollow := rand.Text(), rand.Text()
	format := nextPackage + `%{NAME}\n[%{FILEMODES:perms} :%{FILEDIGESTS} %{FILENAMES}\n]`
	if !m.Yum { // RHEL 7's rpm has no file triggers
		format += `[watches : %{FILETRIGGERNAME}\n][watches : %{TRANSFILETRIGGERNAME}\n]`
	}
	// rpm adds the formats of --scripts and --triggers to ours.
	query := []string{"rpm", "-q", "--nosignature", "--qf", format + scriptsFollow, "--scripts", "--triggers", kind}
	output, err := command.Run(ctx, slices.Concat(query, operands)...)
	for _, text := range strings.Split(output.Stdout, nextPackage)[1:] {
		name, contents, _ := strings.Cut(text, "\n")
		files, scripts, _ := strings.Cut(contents, scriptsFollow)
		payload := payloads[name]
		payload.addFiles(files)
		payload.Scripted = payload.Scripted || mayDoAnything(scripts)
		payloads[name] = payload
	}
	return err
}

func (p *Payload) addFiles(lines string) {
	if p.Digests == nil {
		p.Digests = map[string][]string{}
	}
	for line := range strings.Lines(lines) {
		fields := strings.SplitN(strings.TrimRight(line, "\n"), " ", 3)
		if len(fields) < 3 {
			continue
		}
		switch mode, digest, path := fields[0], fields[1], fields[2]; {
		case strings.HasPrefix(mode, "d"):
			p.Directories = append(p.Directories, path)
		case mode == "watches":
			p.Watches = append(p.Watches, path)
		case p.Digests[path] == nil:
			p.Paths = append(p.Paths, path)
			p.Digests[path] = []string{digest}
		default:
			p.Digests[path] = lists.Union(p.Digests[path], digest)
		}
	}
}

func mayDoAnything(scripts string) bool {
	return slices.ContainsFunc(strings.Split(scripts, "\n"), func(line string) bool { return !inertLine.MatchString(strings.TrimSpace(line)) })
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
