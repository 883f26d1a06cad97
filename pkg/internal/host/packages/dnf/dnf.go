// Package dnf asks dnf through its Python API. One script, run by dnf's own interpreter, loads the metadata once and answers in JSON.
package dnf

import (
	"context"
	"maps"
	"slices"

	"rhel-upgrade/pkg/internal/host/packages"
)

type session struct {
	*packages.Manager
	source packages.Source
	// script is nil until the first question, and after a failure.
	script *script
	repos  []packages.Repo
	traits map[packages.Package]packages.Traits
}

// Open has dnf load a source.
func Open(ctx context.Context, manager *packages.Manager, source packages.Source) (packages.Session, error) {
	s := &session{Manager: manager, source: source, traits: map[packages.Package]packages.Traits{}}
	return s, s.persist(ctx, func() error { return nil })
}

// persist does some work with the script, which it starts anew for each try: dnf keeps its routes once it has used them.
func (s *session) persist(ctx context.Context, work func() error) error {
	return s.Persist(ctx, s.source, s.Repos, func() error {
		err := s.load(ctx)
		if err == nil {
			err = work()
		}
		if err != nil {
			s.Close()
		}
		return err
	})
}

func (s *session) ask(ctx context.Context, question string, with arguments, result any) error {
	return s.persist(ctx, func() error { return s.script.ask(ctx, question, with, result) })
}

func (s *session) load(ctx context.Context) (err error) {
	if s.script != nil {
		return nil
	}
	if s.script, err = start(s.Root); err != nil {
		return err
	}
	settings := arguments{"offline": s.source.Offline, "disable_excludes": s.Options.DisableExcludes, "check_signatures": !s.Options.NoGPGCheck}
	if err := s.script.ask(ctx, "configure", settings, &s.repos); err != nil {
		return err
	}
	disabled := []string{}
	if s.NoContainerTools {
		disabled = append(disabled, packages.ContainerTools)
	}
	if s.source.Offline {
		return s.script.ask(ctx, "load_files", arguments{"files": orEmpty(s.source.Files), "disable_modules": disabled}, &s.traits)
	}
	if err := s.CheckEnabled(s.repos); err != nil {
		return err
	}
	repos := arguments{"switches": s.switches(disabled), "proxies": s.proxies(), "refresh": s.source.Refresh, "disable_modules": disabled}
	if err := s.script.ask(ctx, "load_repos", repos, &s.traits); err != nil {
		return err
	}
	s.source.Refresh = false // once is enough
	return nil
}

// orEmpty keeps Python from getting None.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// switches are applied in order.
func (s *session) switches(disabledLast []string) []arguments {
	switches := []arguments{}
	for i, patterns := range [][]string{s.Options.DisableRepos, s.EnabledRepos(), disabledLast} {
		for _, pattern := range patterns {
			switches = append(switches, arguments{"pattern": pattern, "enable": i == 1})
		}
	}
	return switches
}

func (s *session) proxies() map[string]string {
	proxies := map[string]string{}
	for _, repo := range s.repos {
		if s.Proxied[repo.ID] {
			proxies[repo.ID] = s.ClusterProxy(repo)
		}
	}
	return proxies
}

func (s *session) Close() {
	if s.script != nil {
		_ = s.script.end() // it has given all its answers
		s.script = nil
	}
}

func (s *session) Repos() []packages.Repo { return s.repos }

func (s *session) Traits() map[packages.Package]packages.Traits { return s.traits }

// solution is the script's answer to a request.
type solution struct {
	Unsolvable *packages.Unsolvable
	Added      map[packages.Package]packages.Origin
	Removed    packages.List
	Obsoleted  map[string]string
	Streams    []string
	Traits     map[packages.Package]packages.Traits
}

func (s *session) transactionOf(answer solution) (*packages.Transaction, error) {
	if answer.Unsolvable != nil {
		return nil, answer.Unsolvable
	}
	if answer.Added == nil {
		return nil, cannotAsk("its answer has no transaction")
	}
	maps.Copy(s.traits, answer.Traits)
	after := s.Installed.Without(answer.Removed).With(slices.Collect(maps.Keys(answer.Added)))
	move := packages.Move{Before: s.Installed, After: after, Obsoleted: answer.Obsoleted, Origins: answer.Added}
	move.Describe(s.traits)
	return &packages.Transaction{Move: move, Streams: answer.Streams}, nil
}

func (s *session) Solve(ctx context.Context, request packages.Request) (*packages.Transaction, error) {
	var answer solution
	if err := s.ask(ctx, "solve", arguments{"request": request}, &answer); err != nil {
		return nil, err
	}
	return s.transactionOf(answer)
}

func (s *session) Test(ctx context.Context, request packages.Request) (*packages.Transaction, error) {
	var answer solution
	err := s.persist(ctx, func() error {
		if err := s.script.ask(ctx, "solve", arguments{"request": request}, &answer); err != nil || answer.Unsolvable != nil {
			return err
		}
		return s.script.ask(ctx, "test", arguments{}, nil)
	})
	if err != nil {
		return nil, err
	}
	return s.transactionOf(answer)
}

func (s *session) CheckSignatures(ctx context.Context) error {
	return s.ask(ctx, "check_signatures", arguments{}, nil)
}

func (s *session) Holds(ctx context.Context, names []string) (holds packages.Holds, err error) {
	err = s.ask(ctx, "holds", arguments{"names": orEmpty(names)}, &holds)
	return holds, err
}

func (s *session) Offered(ctx context.Context, wanted packages.List) (offered map[packages.Package]packages.Origin, err error) {
	err = s.ask(ctx, "offered", arguments{"specs": orEmpty(wanted)}, &offered)
	return offered, err
}

func (s *session) Download(ctx context.Context, request packages.Request, dir string) error {
	return s.ask(ctx, "download", arguments{"specs": orEmpty(request.Install), "directory": dir}, nil)
}
