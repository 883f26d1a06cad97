package packages

import (
	"context"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
)

// Requirements says which installed packages require, and which provide, each capability or file.
type Requirements struct{ ofPackage, providers map[string][]string }

// ReadRequirements asks the RPM database.
func ReadRequirements(ctx context.Context) (Requirements, error) {
	output, err := command.Run(ctx, "rpm", "-qa", "--nodigest", "--nosignature", "--qf", `[%{=NAME} requires %{REQUIRENAME}\n][%{=NAME} provides %{PROVIDENAME}\n]`)
	return parseRequirements(output.Stdout), err
}

func parseRequirements(text string) Requirements {
	r := Requirements{map[string][]string{}, map[string][]string{}}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		for _, word := range words[min(2, len(words)):] { // all that a condition such as (a or b) names counts
			if name, capability := words[0], strings.Trim(word, "()"); words[1] == "requires" {
				r.ofPackage[name] = append(r.ofPackage[name], capability)
			} else {
				r.providers[capability] = append(r.providers[capability], name)
			}
		}
	}
	return r
}

// Behind names one of some packages for each package or path that they require, directly or not.
func (r Requirements) Behind(names []string) map[string]string {
	behind := map[string]string{}
	var follow func(name, first string)
	follow = func(name, first string) {
		for _, capability := range r.ofPackage[name] {
			if strings.HasPrefix(capability, "/") && behind[capability] == "" {
				behind[capability] = first
			}
			for _, provider := range r.providers[capability] {
				if behind[provider] == "" {
					behind[provider] = first
					follow(provider, first)
				}
			}
		}
	}
	for _, name := range names {
		follow(name, name)
	}
	return behind
}
