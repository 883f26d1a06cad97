// Package yum asks RHEL 7's yum through its command line, and reads those of its files that no command shows.
package yum

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

type session struct {
	*packages.Manager
	source   packages.Source
	sections []section
	traits   map[packages.Package]packages.Traits
}

// Open reads yum's configuration, and fetches the metadata of the repositories if those are the source.
func Open(ctx context.Context, manager *packages.Manager, source packages.Source) (packages.Session, error) {
	s := &session{Manager: manager, source: source, sections: readConfiguration(manager.Root)}
	if err := s.readTraits(ctx); err != nil || source.Offline {
		return s, err
	}
	if err := s.CheckEnabled(s.Repos()); err != nil {
		return s, err
	}
	return s, s.fetchMetadata(ctx)
}

func (s *session) Close() {}

func (s *session) Traits() map[packages.Package]packages.Traits { return s.traits }

// fetchMetadata also takes the keys that repositories with repo_gpgcheck name, which --assumeno would decline.
func (s *session) fetchMetadata(ctx context.Context) error {
	flags := []string{"--assumeyes", "--setopt=*.mdpolicy=group:small"} // that policy has the errata data too
	if s.source.Refresh {
		flags = append(flags, "--setopt=*.metadata_expire=0")
	}
	return s.persist(ctx, func() error {
		return failureOf(s.run(ctx, flags, packages.Command{Verb: "makecache", Operands: []string{"fast"}}))
	})
}

func (s *session) persist(ctx context.Context, work func() error) error {
	return s.Persist(ctx, s.source, s.Repos, work)
}

func (s *session) run(ctx context.Context, flags []string, commands ...packages.Command) (command.Output, error) {
	if s.source.Offline {
		return s.Run(ctx, nil, slices.Concat(s.OfflineFlags(), flags), commands...)
	}
	return s.Run(ctx, s.routeEnv(), slices.Concat(s.repoFlags(), flags), commands...)
}

func (s *session) repoFlags() []string {
	// A repository that is skipped in silence would make an outdated host look current.
	flags := []string{"--setopt=*.skip_if_unavailable=0"}
	for _, id := range s.Options.DisableRepos {
		flags = append(flags, "--disablerepo="+id)
	}
	for _, id := range s.EnabledRepos() {
		flags = append(flags, "--enablerepo="+id)
	}
	if s.NoContainerTools && packages.UnknownRepos(s.Repos(), []string{packages.ContainerTools}) == nil {
		flags = append(flags, "--disablerepo="+packages.ContainerTools)
	}
	if s.Options.DisableExcludes {
		flags = append(flags, "--disableexcludes=all", "--disableplugin=versionlock")
	}
	return flags
}

var unreachableRepo = regexp.MustCompile(`from ([^\s:]+): \[Errno 256\]|valid baseurl for repo: ([^\s/]+)`)

// failureOf is nil, or a *packages.Failure.
func failureOf(output command.Output, err error) error {
	failure := packages.FailureOf(output, err)
	if failure == nil {
		return nil
	}
	if match := unreachableRepo.FindStringSubmatch(output.All()); match != nil {
		failure.Repo = strings.Join(match[1:], "")
	}
	return failure
}
