package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

// Repo is one of the host's repositories.
type Repo struct {
	ID string `json:"id"`
	// Address is its first. It may hold a password.
	Address     string `json:"address"`
	HasOwnProxy bool   `json:"hasOwnProxy"`
	// Enabled is as the host's File has it, whatever the options say.
	Enabled bool   `json:"enabled"`
	File    string `json:"file"`
}

// UnknownRepos lists the patterns that match none of some repositories.
func UnknownRepos(repos []Repo, patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		return slices.ContainsFunc(repos, func(r Repo) bool { return MatchesAny([]string{pattern}, r.ID) })
	})
}

// CheckEnabled refuses an --enable-repo that would enable nothing.
func (m *Manager) CheckEnabled(repos []Repo) error {
	unknown := UnknownRepos(repos, m.Options.EnableRepos)
	if len(unknown) == 0 {
		return nil
	}
	var ids []string
	for _, r := range repos {
		ids = append(ids, r.ID)
	}
	known := cmp.Or(strings.Join(ids, ", "), "none")
	if len(ids) > 20 { // a subscription defines hundreds
		known = fmt.Sprintf("%d, which %s repolist all shows", len(ids), m.Program())
	}
	return problem.New("--enable-repo names %s, and the host has no such repository", unknown[0]).Then("check the spelling; it has: %s", known)
}

var (
	transient   = regexp.MustCompile(`(?i)Curl error \((6|7|18|28|35|52|55|56)\)|curl#(6|7|18|28|35|52|55|56) |Status code: (429|5\d\d)|HTTPS? Error 5\d\d`)
	retryDelays = []time.Duration{time.Second, 3 * time.Second, 6 * time.Second}
)

// ClusterProxy is the cluster's proxy for a repository, or empty if there is none for its address.
func (m *Manager) ClusterProxy(r Repo) string {
	address, err := url.Parse(r.Address)
	if err != nil {
		return ""
	}
	config := httpproxy.Config{HTTPProxy: m.Proxy.HTTP, HTTPSProxy: m.Proxy.HTTPS, NoProxy: m.Proxy.NoProxy}
	if proxy, _ := config.ProxyFunc()(address); proxy != nil {
		return proxy.String()
	}
	return ""
}

// Persist repeats some work after a *Failure that may pass: with a route through the cluster's proxy, once a lock is free, or after a pause.
func (m *Manager) Persist(ctx context.Context, source Source, repos func() []Repo, work func() error) error {
	for attempt := 0; ; {
		err := work()
		failure, failed := errors.AsType[*Failure](err)
		if !failed || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		unreachable := transient.MatchString(failure.Detail)
		if unreachable && m.reroute(repos(), failure.Repo) {
			continue
		}
		switch {
		case attempt == len(retryDelays):
			return m.Explain(failure)
		case failure.Kind == Locked:
			if err := m.AwaitLock(ctx); err != nil {
				return err
			}
		case unreachable && !source.Optional && !badLogin.MatchString(failure.Detail):
			m.Progress("a repository did not answer; trying again")
		default:
			return m.Explain(failure)
		}
		if err := command.Pause(ctx, retryDelays[attempt]); err != nil {
			return err
		}
		attempt++
	}
}

// reroute moves a repository that has no route of its own to the cluster's proxy.
func (m *Manager) reroute(repos []Repo, id string) bool {
	i := slices.IndexFunc(repos, func(r Repo) bool { return r.ID == id })
	if i < 0 || m.Proxied[id] || repos[i].HasOwnProxy || m.ClusterProxy(repos[i]) == "" {
		return false
	}
	m.Progress("repository " + id + " has no route of its own; using the cluster's proxy")
	m.Proxied[id] = true
	return true
}
