package approval

import (
	"slices"
	"strconv"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
)

var (
	// Settings are the options that a run takes from the file. None can name a program, a credential, a path or an address, or waive a check.
	Settings = []string{
		"reason", "reboot", "ssh-user", "ssh-port", "prefer-cluster-proxy", "require-rollback", "rollback-on-failure",
		"not-after", "max-unavailable", "parallel", "canary", "soak", "wait-for-workloads",
		"drain-timeout", "install-timeout", "reboot-timeout", "hook-timeout", "wait-timeout",
	}
	// Required are the options that the file only records. A run has to be given them anew.
	Required = slices.Concat([]string{"hook", "alerts", "alert-severity", "count-alerts"}, cmdline.Waivers)
)

// Term is one hook, one waiver, or part of the alert gate, as its option says it.
type Term struct {
	Option string
	// Value is empty for an option that takes none.
	Value string
}

// Word is the term on a command line.
func (t Term) Word() string {
	if t.Value == "" {
		return "--" + t.Option
	}
	return "--" + t.Option + "=" + t.Value
}

// ShapesTransaction reports whether it is one of the package options.
func (t Term) ShapesTransaction() bool { return !slices.Contains(Required, t.Option) }

// Terms are all that the plan was approved with.
func (p *Plan) Terms() []Term { return TermsOf(p.Options, p.Packages) }

// TermsOf picks them from a command line's options.
func TermsOf(options map[string][]string, packages agent.PackageOptions) (terms []Term) {
	for _, option := range Required {
		for _, value := range options[option] {
			terms = append(terms, termsOfValue(option, value)...)
		}
	}
	return append(terms, PackageTerms(packages)...)
}

var lists = []string{"allow-downgrade", "ignore-alert", "ignore-daemonset", "ignore-unit"}

func termsOfValue(option, value string) (terms []Term) {
	switch {
	case option == "count-alerts":
		for _, kind := range cmdline.Items(strings.ToLower(value)) {
			terms = append(terms, Term{option, kind})
		}
	case slices.Contains(lists, option):
		for _, item := range cmdline.Items(value) {
			terms = append(terms, Term{option, item})
		}
	case slices.Contains(cmdline.Waivers, option):
		if on, _ := strconv.ParseBool(value); on {
			terms = []Term{{Option: option}}
		}
	case option == "hook":
		point, program, _ := strings.Cut(value, "=")
		terms = []Term{{option, strings.ToLower(point) + "=" + program}}
	case option == "alert-severity", strings.EqualFold(value, "cluster"):
		terms = []Term{{option, strings.ToLower(value)}}
	case value != "":
		terms = []Term{{option, value}}
	}
	return terms
}

// PackageTerms are the waivers among the package options.
func PackageTerms(packages agent.PackageOptions) (terms []Term) {
	for _, glob := range packages.AllowErase {
		terms = append(terms, Term{"allow-erase", glob})
	}
	for _, name := range packages.WithoutDrivers {
		terms = append(terms, Term{"without-driver", name})
	}
	if packages.DisableExcludes {
		terms = append(terms, Term{Option: "disable-excludes"})
	}
	if packages.NoGPGCheck {
		terms = append(terms, Term{Option: "no-gpg-check"})
	}
	return terms
}

// Lacking lists those of some terms that are not among others.
func Lacking(wanted, given []Term) []Term {
	return slices.DeleteFunc(slices.Clone(wanted), func(t Term) bool { return slices.Contains(given, t) })
}
