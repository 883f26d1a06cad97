package yum

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

func (s *session) Solve(ctx context.Context, request packages.Request) (*packages.Transaction, error) {
	return s.solve(ctx, request, "--assumeno")
}

func (s *session) Test(ctx context.Context, request packages.Request) (*packages.Transaction, error) {
	return s.solve(ctx, request, "--assumeyes", "--setopt=tsflags=test")
}

func (s *session) solve(ctx context.Context, request packages.Request, flags ...string) (*packages.Transaction, error) {
	commandsFor := s.commandsForRepos
	if s.source.Offline {
		commandsFor = s.commandsForFiles
	}
	commands, err := commandsFor(ctx, request)
	if err != nil {
		return nil, err
	}
	rows, err := s.table(ctx, append(flags, flagsOf(request)...), append(commands, packages.Command{Verb: "remove", Operands: request.Remove})...)
	if err != nil {
		return nil, err
	}
	move := moveOf(rows, s.Installed)
	for _, p := range move.Added() {
		if _, known := s.traits[p]; !known { // a repository's package is taken to be of the same kind as the host's of that name
			sibling := s.traits[packages.Package{Name: p.Name, Arch: p.Arch, Version: s.Installed.Version(p.Name)}]
			s.traits[p] = packages.Traits{SideBySide: sibling.SideBySide, Kernel: sibling.Kernel, Symbols: sibling.Symbols}
		}
	}
	move.Describe(s.traits)
	return &packages.Transaction{Move: move}, nil
}

func flagsOf(request packages.Request) (flags []string) {
	if hidden := slices.Concat(request.Hide, request.Avoid); len(hidden) > 0 {
		flags = append(flags, "--exclude="+strings.Join(hidden, ","))
	}
	if request.RetireNone {
		flags = append(flags, "--setopt=installonly_limit=0")
	}
	if request.SkipBroken {
		flags = append(flags, "--skip-broken")
	}
	return flags
}

func (s *session) commandsForRepos(ctx context.Context, request packages.Request) ([]packages.Command, error) {
	updates, err := s.updates(ctx, request)
	return []packages.Command{{Verb: "install", Operands: slices.Concat(request.Install, updates.Specs())}}, err
}

// commandsForFiles names every file that may be of use, as yum looks at no other.
func (s *session) commandsForFiles(_ context.Context, request packages.Request) ([]packages.Command, error) {
	operands := map[string][]string{}
	unmatched := slices.Clone(request.Install)
	for _, file := range s.source.Files {
		p := file.Package
		if s.holdOn(p, file.Repo) != "" || matches(slices.Concat(request.Hide, request.Avoid), p) {
			continue
		}
		asked, has := slices.Contains(request.Install, p.Spec()), s.Installed.Where(p.SameSlot).Version(p.Name)
		verb := "install"
		switch {
		case asked && has != "" && packages.Newer(has, p.Version) && !s.traits[p].SideBySide:
			verb = "downgrade"
		case asked:
		case !request.Upgrade.Chosen():
			continue
		case has != "":
			verb = "update"
		}
		operands[verb] = append(operands[verb], file.Path)
		unmatched = slices.DeleteFunc(unmatched, func(spec string) bool { return spec == p.Spec() })
	}
	if len(unmatched) > 0 {
		return nil, s.unavailable(unmatched)
	}
	var commands []packages.Command
	for _, verb := range []string{"install", "update", "downgrade"} {
		commands = append(commands, packages.Command{Verb: verb, Operands: operands[verb]})
	}
	return commands, nil
}

// table runs some commands, and returns the rows of their transaction.
func (s *session) table(ctx context.Context, flags []string, commands ...packages.Command) (rows []hoststate.Change, _ error) {
	if !slices.ContainsFunc(commands, func(c packages.Command) bool { return len(c.Operands) > 0 }) {
		return nil, nil
	}
	err := s.persist(ctx, func() error {
		output, runErr := s.run(ctx, flags, commands...)
		if unsolvable := s.unsolvable(output.All()); unsolvable != nil {
			return unsolvable
		}
		var found bool
		var err error
		if rows, found, err = parseTable(output.All()); err != nil {
			return err
		}
		if found && slices.Contains(flags, "--assumeno") || !found && strings.Contains(output.All(), "Nothing to do") {
			return nil // to yum, both are errors
		}
		if err := failureOf(output, runErr); err != nil || !found {
			return err
		}
		return checkWentThrough(output, flags)
	})
	return rows, err
}

// checkWentThrough is needed because the shell subcommand exits 0 whatever happens.
func checkWentThrough(output command.Output, flags []string) error {
	if slices.Contains(flags, "--setopt=tsflags=test") && !strings.Contains(output.All(), "Transaction test succeeded") {
		return &packages.Failure{Detail: output.All()}
	}
	return nil
}

var (
	notAvailable = regexp.MustCompile(`(?m)^No package (\S+) available`)
	requirement  = regexp.MustCompile(`Error: Package: (?:\d+:)?(\S+?)-\d\S* .*\n\s*Requires: (\S+)`)
	conflict     = regexp.MustCompile(`Error: \S+ conflicts with .*`)
)

// unsolvable is nil if yum has found a transaction, or has failed for some other reason.
func (s *session) unsolvable(output string) *packages.Unsolvable {
	var specs []string
	for _, match := range notAvailable.FindAllStringSubmatch(output, -1) {
		specs = append(specs, match[1])
	}
	if specs != nil {
		return s.unavailable(specs)
	}
	problems := slices.Concat(requirement.FindAllString(output, -1), conflict.FindAllString(output, -1))
	if len(problems) == 0 {
		return nil
	}
	unsolvable := &packages.Unsolvable{Detail: strings.Join(problems, "\n")}
	for _, match := range requirement.FindAllStringSubmatch(output, -1) {
		if hold := s.holdOnSpec(match[2]); hold != "" {
			unsolvable.Blocked = append(unsolvable.Blocked, packages.Blocked{Name: match[1], Needs: match[2], Hold: hold})
		}
	}
	return unsolvable
}

func (s *session) unavailable(specs []string) *packages.Unsolvable {
	unsolvable := &packages.Unsolvable{}
	for _, spec := range specs {
		unsolvable.Unmatched = append(unsolvable.Unmatched, packages.Unmatched{Spec: spec, Hold: s.holdOnSpec(spec)})
	}
	return unsolvable
}
