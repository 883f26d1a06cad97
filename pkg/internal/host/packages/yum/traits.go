package yum

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

const (
	traitsFormat = "package " + packages.QueryFormat +
		`[provides %{PROVIDENAME} %{PROVIDEFLAGS:depflags} %{PROVIDEVERSION}\n][requires %{REQUIRENAME} %{REQUIREFLAGS:depflags} %{REQUIREVERSION}\n][file %{FILENAMES}\n]`
	// defaultSideBySide is yum's own value of installonlypkgs.
	defaultSideBySide = "kernel kernel-devel kernel-source installonlypkg(kernel) installonlypkg(kernel-module) installonlypkg(vm)"
)

var (
	kernelModule   = regexp.MustCompile(`/lib/modules/.*\.ko(\.\w+)?$`)
	requiredSymbol = regexp.MustCompile(`(?m)^requires (kernel\(.*)$`)
)

func (s *session) readTraits(ctx context.Context) error {
	queries := [][]string{{"--all"}}
	if len(s.source.Files) > 0 {
		files := []string{"--package"}
		for _, file := range s.source.Files {
			files = append(files, file.Path)
		}
		queries = append(queries, files)
	}
	var text string
	for _, operands := range queries {
		output, err := command.Run(ctx, append([]string{"rpm", "--query", "--nosignature", "--qf", traitsFormat}, operands...)...)
		if err != nil {
			return err
		}
		text += output.Stdout
	}
	s.traits = parseTraits(text, listed(cmp.Or(mainSetting(s.sections, "installonlypkgs"), defaultSideBySide)))
	return nil
}

func parseTraits(text string, sideBySide []string) map[packages.Package]packages.Traits {
	all := map[packages.Package]packages.Traits{}
	required := map[string]bool{}
	for _, match := range requiredSymbol.FindAllStringSubmatch(text, -1) {
		required[strings.TrimSpace(match[1])] = true
	}
	var current packages.List
	for line := range strings.Lines(text) {
		kind, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if kind == "package" {
			current = packages.ParseList(value)
		}
		if len(current) == 0 { // a key
			continue
		}
		traits := all[current[0]]
		name, _, _ := strings.Cut(value, " ")
		switch {
		case kind == "provides" && slices.Contains(sideBySide, name):
			traits.SideBySide, traits.Kernel = true, traits.Kernel || name == "kernel"
		case kind == "provides" && required[value]:
			traits.Symbols = append(traits.Symbols, value)
		case kind == "requires" && strings.Contains(value, "kernel"):
			traits.Requires = append(traits.Requires, value)
		case kind == "file" && kernelModule.MatchString(value):
			traits.Modules = append(traits.Modules, value)
		default:
			continue
		}
		all[current[0]] = traits
	}
	return all
}
