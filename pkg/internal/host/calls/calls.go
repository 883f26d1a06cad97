// Package calls finds the programs and images that a machine config depends on.
package calls

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/machineconfig"
)

var (
	comment      = regexp.MustCompile(`(?m)^\s*#.*$`)
	absolutePath = regexp.MustCompile(`(?:^|[\s="'(])-?(/[\w./+-]+)`)
	digestImage  = regexp.MustCompile(`\b[\w-]+(?:\.[\w-]+)*(?::\d+)?/[\w./-]+@sha256:[0-9a-f]{64}`)
	keyedImage   = regexp.MustCompile(`(?m)^\s*(?:- )?"?(?:pause_image|image)"?\s*[=:]\s*"?([\w.:-]+/[\w./:@-]+)`)
	commandWord  = regexp.MustCompile("(?m)(?:^|[|;&(`])\\s*(?:exec )?([a-z][\\w-]*) [^=]")
	execLine     = regexp.MustCompile(`(?m)^Exec(?:Start|StartPre)=(/\S+)`)
	condition    = regexp.MustCompile(`(?m)^ConditionPathExists=/run/ostree-booted`)

	defaultRuntime = regexp.MustCompile(`(?m)^\s*default_runtime\s*=\s*"([^"]+)"`)
	providerConfig = regexp.MustCompile(`--image-credential-provider-config[= ]"?([\w./-]+)`)
	providerDir    = regexp.MustCompile(`--image-credential-provider-bin-dir[= ]"?([\w./-]+)`)
	providerName   = regexp.MustCompile(`(?m)^(?: {0,2}- | {2,4})name:\s*"?([\w.-]+)`)
)

// Program is something that has to exist for the node to come back.
type Program struct {
	// Name is a path, or a name to look for on the path.
	Name     string
	NeededBy string
	// Package begins the name of the RPM that brings it, if that is known.
	Package string
}

// Places lists where it may be.
func (p Program) Places() []string {
	if path.IsAbs(p.Name) {
		return []string{p.Name, "/usr" + p.Name} // packages list /bin and /sbin under /usr
	}
	return []string{"/usr/bin/" + p.Name, "/usr/sbin/" + p.Name, "/usr/local/bin/" + p.Name}
}

// started returns, for each unit that starts at boot, its text followed by that of the managed scripts it reaches.
func started(config *machineconfig.Config) map[string]string {
	texts := map[string]string{}
	for _, unit := range config.Units {
		core := unit.Name == "kubelet.service" || unit.Name == "crio.service"
		if !core && (unit.Enabled == nil || !*unit.Enabled) || condition.Match(unit.Contents) {
			continue
		}
		text := string(unit.Contents)
		for _, dropin := range unit.Dropins {
			text += "\n" + string(dropin.Contents)
		}
		texts[unit.Name] = withScripts(config, text, map[string]bool{})
	}
	return texts
}

func withScripts(config *machineconfig.Config, text string, seen map[string]bool) string {
	text = comment.ReplaceAllString(text, "")
	for _, match := range absolutePath.FindAllStringSubmatch(text, -1) {
		if file := find(config, match[1]); file != nil && file.Mode&0o100 != 0 && !seen[file.Path] {
			seen[file.Path] = true
			text += "\n" + withScripts(config, string(file.Contents), seen)
		}
	}
	return text
}

func find(config *machineconfig.Config, name string) *machineconfig.File {
	if i := slices.IndexFunc(config.Files, func(f machineconfig.File) bool { return f.Path == name }); i >= 0 {
		return &config.Files[i]
	}
	return nil
}

// under joins the managed files below a directory, in the order in which drop-ins are read.
func under(config *machineconfig.Config, dir string) string {
	files := slices.SortedFunc(slices.Values(config.Files), func(a, b machineconfig.File) int { return strings.Compare(a.Path, b.Path) })
	var text strings.Builder
	for _, file := range files {
		if strings.HasPrefix(file.Path, dir) {
			text.WriteString(comment.ReplaceAllString(string(file.Contents), "") + "\n")
		}
	}
	return text.String()
}

// Images lists what the config's enabled units, CRI-O settings and static pods name.
func Images(config *machineconfig.Config) []string {
	var images []string
	for _, text := range started(config) {
		images = append(images, digestImage.FindAllString(text, -1)...)
	}
	for _, match := range keyedImage.FindAllStringSubmatch(under(config, "/etc/crio/")+under(config, "/etc/kubernetes/manifests/"), -1) {
		images = append(images, match[1])
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// Programs lists what the config calls and does not itself provide. Of all that scripts mention, only the
// release's known programs count: much of the rest is guarded by conditions that hold on CoreOS alone.
func Programs(config *machineconfig.Config, minor release.Minor) []Program {
	var programs []Program
	need := func(name, by string) {
		if find(config, name) == nil {
			programs = append(programs, Program{name, by, minor.PackageOf(path.Base(name))})
		}
	}
	units := started(config)
	for unit, text := range units {
		for _, match := range slices.Concat(absolutePath.FindAllStringSubmatch(text, -1), commandWord.FindAllStringSubmatch(text, -1)) {
			dir, name := path.Split(match[1])
			if minor.PackageOf(name) != "" && (dir == "" || strings.HasSuffix(dir, "bin/")) {
				need(match[1], unit)
			}
		}
	}
	kubelet := units["kubelet.service"]
	for _, match := range execLine.FindAllStringSubmatch(kubelet, -1) {
		need(match[1], "kubelet.service")
	}
	if file, dir := providerConfig.FindStringSubmatch(kubelet), providerDir.FindStringSubmatch(kubelet); file != nil && dir != nil {
		for _, match := range providerName.FindAllStringSubmatch(under(config, file[1]), -1) {
			need(path.Join(dir[1], match[1]), "the kubelet's credential providers")
		}
	}
	if runtime := crioRuntime(under(config, "/etc/crio/")); runtime != "" {
		need(runtime, "CRI-O's default_runtime")
	}
	slices.SortFunc(programs, func(a, b Program) int { return strings.Compare(a.Name+" "+a.NeededBy, b.Name+" "+b.NeededBy) })
	return slices.CompactFunc(programs, func(a, b Program) bool { return a.Name == b.Name })
}

func crioRuntime(settings string) string {
	matches := defaultRuntime.FindAllStringSubmatch(settings, -1)
	if matches == nil {
		return ""
	}
	name := matches[len(matches)-1][1]
	table := regexp.MustCompile(`\[crio\.runtime\.runtimes\.` + regexp.QuoteMeta(name) + `\][^\[]*?runtime_path\s*=\s*"([^"]+)"`)
	if match := table.FindStringSubmatch(settings); match != nil {
		return match[1]
	}
	return name
}

// Mentioned has, for each path that the config's units and their scripts name or may call, one such unit.
func Mentioned(config *machineconfig.Config) map[string]string {
	mentioned, units := map[string]string{}, started(config)
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		for _, match := range slices.Concat(absolutePath.FindAllStringSubmatch(units[unit], -1), commandWord.FindAllStringSubmatch(units[unit], -1)) {
			for _, place := range (Program{Name: match[1]}).Places() {
				mentioned[place] = unit
			}
		}
	}
	return mentioned
}

// Readers lists the services that read a managed path when they start.
func Readers(config *machineconfig.Config, name string) []string {
	var units []string
	for unit, text := range started(config) {
		if strings.Contains(text, name) {
			units = append(units, unit)
		}
	}
	if strings.HasPrefix(name, "/etc/crio/") || strings.HasPrefix(name, "/etc/containers/") {
		units = append(units, "crio.service")
	}
	slices.Sort(units)
	return slices.Compact(units)
}
