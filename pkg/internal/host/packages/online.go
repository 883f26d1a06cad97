package packages

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
)

var (
	transient          = regexp.MustCompile(`(?i)Curl error \((6|7|18|28|35|52|55|56)\)|curl#(6|7|18|28|35|52|55|56) |Status code: (429|5\d\d)|HTTPS? Error 5\d\d`)
	badLogin           = regexp.MustCompile(`\b40[17]\b (from proxy|for|-)|response 40[17]`)
	metadataUnverified = regexp.MustCompile(`repomd.xml (GPG )?signature|Gpg Keys not imported, cannot verify repomd`)
	lockHeld           = regexp.MustCompile(`(?i)already locked by|holding the yum lock|Existing lock`)

	retryDelays = []time.Duration{time.Second, 3 * time.Second, 6 * time.Second}
)

// Resolution is a transaction as dnf has worked it out.
type Resolution struct {
	Changes []agent.Change
	Streams []string
}

// Resolve works out the transaction for a request, changing only the metadata cache.
func (m *Manager) Resolve(ctx context.Context, request Request) (Resolution, error) {
	resolution, err := m.solve(ctx, request, append(m.refreshFlags(), "--assumeno")...)
	m.refreshed = m.refreshed || err == nil
	return resolution, err
}

func (m *Manager) refreshFlags() []string {
	switch {
	case m.refreshed:
		return nil
	case m.Yum: // the policy has it fetch the errata data too
		return []string{"--setopt=*.metadata_expire=0", "--setopt=*.mdpolicy=group:small"}
	}
	return []string{"--refresh"}
}

// Download fetches a request's packages into dir and returns the transaction that they make up.
func (m *Manager) Download(ctx context.Context, request Request, dir string) (Resolution, error) {
	return m.solve(ctx, request, "--assumeyes", "--downloadonly", "--downloaddir="+dir)
}

// solve leaves out the packages that the site holds at what is installed, and gives up avoiding builds if that is in the way.
func (m *Manager) solve(ctx context.Context, request Request, flags ...string) (Resolution, error) {
	for avoiding := len(m.Avoid) > 0; ; {
		all := slices.Clone(flags)
		if avoiding {
			all = append(all, "--exclude="+strings.Join(m.Avoid, ","))
		}
		output, err := m.online(ctx, request, all...)
		// Declining the transaction is an error to dnf, so the table is the sign of success.
		output.Stderr = strings.Replace(output.Stderr, "Error: Operation aborted.", "", 1)
		changes, found, parseErr := parseTable(output.All(), m.Installed)
		declined := found && slices.Contains(flags, "--assumeno")
		// The shell subcommand prints a conflict as if it were no error; with something to remove there has to be a table.
		if !failed(output, nil) && (err == nil || declined) && (found || len(request.Remove) == 0) {
			return Resolution{changes, parseStreams(output.All())}, parseErr
		}
		asked := len(request.Install)
		switch request.Install = m.withoutHeld(request.Install, output.All()); {
		case request.Empty():
			return Resolution{}, nil
		case len(request.Install) < asked:
		case avoiding && ctx.Err() == nil && unsolvable.MatchString(output.All()):
			avoiding = false
		default:
			return Resolution{}, m.diagnose(ctx, output, err)
		}
	}
}

var unsolvable = regexp.MustCompile(`filtered out by exclude|Problem|Requires: |No package .* available`)

var noneToReinstall = regexp.MustCompile(`No packages marked for reinstall|Nothing to do`)

// Offered finds out which of the host's own packages the repositories still have, and how large those are together.
func (m *Manager) Offered(ctx context.Context, wanted []Package) (missing []Package, bytes int64, _ error) {
	output, err := m.online(ctx, Request{Reinstall: specs(wanted)}, "--assumeno", "--disableexcludes=all")
	offered, found, parseErr := parseTable(output.All(), m.Installed)
	if !found && !noneToReinstall.MatchString(output.All()) {
		return nil, 0, m.diagnose(ctx, output, err)
	}
	for _, p := range wanted {
		if i := slices.IndexFunc(offered, func(c agent.Change) bool { return Incoming(c) == p }); i < 0 {
			missing = append(missing, p)
		} else {
			bytes += offered[i].Bytes
		}
	}
	return missing, bytes, parseErr
}

// DownloadOwn fetches the host's own versions of some packages into dir.
func (m *Manager) DownloadOwn(ctx context.Context, wanted []Package, dir string) error {
	output, err := m.online(ctx, Request{Reinstall: specs(wanted)}, "--assumeyes", "--disableexcludes=all", "--downloadonly", "--downloaddir="+dir)
	if failed(output, err) {
		return m.diagnose(ctx, output, err)
	}
	return nil
}

func (m *Manager) online(ctx context.Context, request Request, flags ...string) (command.Output, error) {
	return m.reachRepos(ctx, flags, func(env, flags []string) (command.Output, error) { return m.run(ctx, env, flags, request) })
}

// reachRepos runs something against the repositories, finding a route to them and retrying what is transient.
func (m *Manager) reachRepos(ctx context.Context, flags []string, run func(env, flags []string) (command.Output, error)) (output command.Output, err error) {
	flags = append(flags, m.repoFlags()...)
	for attempt, keysTaken := 0, false; ; {
		err = m.asIfModuleDisabled(func() (err error) {
			output, err = run(m.routeEnv(), flags)
			return err
		})
		text := output.All()
		if err == nil && !failed(output, nil) || ctx.Err() != nil {
			return output, err
		}
		if m.reroute(text) {
			continue
		} else if metadataUnverified.MatchString(text) && !keysTaken {
			keysTaken = true
			m.takeMetadataKeys(ctx)
			continue
		}
		if attempt == len(retryDelays) || badLogin.MatchString(text) || !transient.MatchString(text) && !lockHeld.MatchString(text) {
			return output, err
		}
		if lockHeld.MatchString(text) {
			if err := m.AwaitLock(ctx); err != nil {
				return command.Output{}, err
			}
		} else {
			m.Progress("a repository did not answer; trying again")
		}
		if err := command.Pause(ctx, retryDelays[attempt]); err != nil {
			return output, err
		}
		attempt++
	}
}

// takeMetadataKeys has the cache take the keys that repositories with repo_gpgcheck name, which --assumeno declines.
func (m *Manager) takeMetadataKeys(ctx context.Context) {
	argv := slices.Concat([]string{m.program(), "--assumeyes", "--setopt=exit_on_lock=1"}, m.repoFlags(), []string{"makecache"})
	if m.Yum {
		argv = append(argv, "fast")
	}
	_, _ = command.RunWith(ctx, m.routeEnv(), argv...) // the next attempt shows what is still wrong
}

func (m *Manager) repoFlags() []string {
	// A repository that is skipped in silence would make an outdated host look current.
	flags := []string{"--setopt=*.skip_if_unavailable=0"}
	for _, id := range m.Options.DisableRepos {
		flags = append(flags, "--disablerepo="+id)
	}
	for _, id := range m.Options.EnableRepos {
		flags = append(flags, "--enablerepo="+id)
	}
	if m.NoContainerTools && slices.ContainsFunc(m.repos(), func(r repo) bool { return r.id == containerTools }) {
		flags = append(flags, "--disablerepo="+containerTools)
	}
	if len(m.Options.Exclude) > 0 {
		flags = append(flags, "--exclude="+strings.Join(m.Options.Exclude, ","))
	}
	if m.Options.DisableExcludes {
		flags = append(flags, "--disableexcludes=all", "--disableplugin=versionlock")
	}
	return flags
}
