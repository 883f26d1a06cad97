package packages

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/hosttest"
)

const dnfTable = `Dependencies resolved.
================================================================================
 Package          Arch   Version                    Repository             Size
================================================================================
Installing:
 kernel           x86_64 4.18.0-553.el8             baseos                 10 M
     replacing  old-thing.noarch 2:1.0-1
Upgrading:
 NetworkManager-libreswan
                  x86_64 1:1.2.10-7.el8             rhel-8-for-x86_64-appstream-rpms
                                                                          1.5 k
Removing:
 kernel           x86_64 4.18.0-305.el8             @baseos                 0  
Enabling module streams:
 perl                    5.26

Transaction Summary
================================================================================
Install  1 Package
Upgrade  1 Package
Remove   1 Package
`

const yumTable = `
================================================================================
 Package     Arch       Version             Repository                     Size
================================================================================
Updating:
 cri-o       x86_64     1.21.8-3.el7        rhel-7-server-ose-4.8-rpms     22 M
Installing for dependencies:
 conmon      x86_64     2:2.0.29-1.el7      rhel-7-server-ose-4.8-rpms     37 k

Transaction Summary
================================================================================
Install             ( 1 Dependent package)
Upgrade  1 Package
`

func TestTablesOfDnfAndYum(t *testing.T) {
	installed := Installed{{"cri-o", "x86_64", "1.20.1-1"}}
	for table, want := range map[string][]agent.Change{
		dnfTable: {
			{Action: agent.Install, Name: "kernel", Arch: "x86_64", To: "4.18.0-553.el8", Repo: "baseos", Bytes: 10 << 20},
			{Action: agent.Upgrade, Name: "NetworkManager-libreswan", Arch: "x86_64", To: "1:1.2.10-7.el8", Repo: "rhel-8-for-x86_64-appstream-rpms", Bytes: 1536},
			{Action: agent.Erase, Name: "kernel", Arch: "x86_64", From: "4.18.0-305.el8"},
			{Action: agent.Erase, Name: "old-thing", Arch: "noarch", From: "2:1.0-1", ReplacedBy: "kernel"},
		},
		yumTable: {
			{Action: agent.Upgrade, Name: "cri-o", Arch: "x86_64", From: "1.20.1-1", To: "1.21.8-3.el7", Repo: "rhel-7-server-ose-4.8-rpms", Bytes: 22 << 20},
			{Action: agent.Install, Name: "conmon", Arch: "x86_64", To: "2:2.0.29-1.el7", Repo: "rhel-7-server-ose-4.8-rpms", Bytes: 37 << 10, Dependency: true},
		},
	} {
		got, found, err := parseTable(table, installed)
		if diff := cmp.Diff(want, got); !found || err != nil || diff != "" {
			t.Errorf("%v %v\n%s", found, err, diff)
		}
	}
}

func TestAnErasureUnderAnUnknownHeadingIsNotOverlooked(t *testing.T) {
	if _, _, err := parseTable(strings.Replace(dnfTable, "Removing:", "Discarding:", 1), nil); err == nil {
		t.Error("the table passed")
	}
}

func TestPendingAndSuperseded(t *testing.T) {
	installed := Installed{{"a", "x", "1-1"}, {"a", "x", "1-10"}, {"a", "y", "1-1"}, {"kernel", "x", "1-1"}, {"kernel", "x", "2-1"}}
	if got := installed.Superseded(); !slices.Equal(got, []Package{{"a", "x", "1-1"}}) {
		t.Error(got)
	}
	pending := []agent.Change{
		{Action: agent.Upgrade, Name: "a", Arch: "y", To: "1-2"}, {Action: agent.Downgrade, Name: "a", Arch: "x", To: "1-2"}, {Action: agent.Erase, Name: "kernel", Arch: "x", From: "1-1"},
	}
	done := []agent.Change{{Action: agent.Upgrade, Name: "a", Arch: "x", To: "1-9"}, {Action: agent.Erase, Name: "b", Arch: "x", From: "1-1"}}
	if got := installed.Pending(slices.Concat(done, pending)); !slices.Equal(got, pending) {
		t.Error(got)
	}
}

func managerWith(t *testing.T, files map[string]string) *Manager {
	return &Manager{Root: hosttest.Tree(t, files), Progress: func(string) {}}
}

func TestOnlyARepositoryWithNoRouteGoesToTheClustersProxy(t *testing.T) {
	m := managerWith(t, map[string]string{"etc/yum.repos.d/site.repo": "[satellite]\r\nbaseurl = https://satellite.test/os\r\n" +
		"[cdn]\nbaseurl=https://cdn.test/ocp\n[own]\nbaseurl=https://own.test/\nproxy=http://other.test\n[inside]\nbaseurl=https://192.0.2.7/\n"})
	m.Proxy = agent.Proxy{HTTPS: "http://proxy.test:3128", NoProxy: "192.0.2.0/24"}
	unreachable := func(id string) string {
		return "Curl error (7)\nError: Failed to download metadata for repo '" + id + "'"
	}
	if m.routeEnv() != nil || m.reroute(unreachable("own")) || m.reroute(unreachable("inside")) || !m.reroute(unreachable("cdn")) || m.reroute(unreachable("cdn")) {
		t.Errorf("proxied: %v", m.Proxied)
	}
	if env := m.routeEnv(); !slices.Contains(env, "no_proxy=satellite.test,192.0.2.7") || !slices.Contains(env, "https_proxy=http://proxy.test:3128") {
		t.Error(env)
	}
}

func TestYumsUnmatchedPackagesAreExplainedFromItsFiles(t *testing.T) {
	m := managerWith(t, map[string]string{
		"etc/yum.conf": "[main]\nexclude=cri-o*\n", "etc/yum/pluginconf.d/versionlock.list": "0:openshift-hyperkube-4.7.0-1.*\n", "etc/rhsm/rhsm.conf": "manage_repos = 0\n",
	})
	m.Yum = true
	err := m.diagnose(t.Context(), command.Output{Stdout: "No package cri-o-1.21.* available.\nNo package openshift-hyperkube-4.8.* available.\nNo package jq available.\n"}, nil)
	for _, want := range []string{"cri-o-1.21.* is excluded in", "openshift-hyperkube-4.8.* is held back by a version lock", "no enabled repository has jq"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
	if hint := m.subscriptionHint(t.Context()); !strings.Contains(hint, "--rhsm.manage_repos=1") {
		t.Errorf("the hint is %q", hint)
	}
}

// The stand-in does what yum's source does: it installs unasked under alwaysprompt=0, and copies nothing from a file:// repository.
func TestYumOnlyPlansAndReallyDownloads(t *testing.T) {
	m := managerWith(t, map[string]string{"table": yumTable, "bin/yum": `#!/bin/sh
root=${0%/bin/yum}
case $* in *--assumeno*) case $* in *alwaysprompt=1*) ;; *) : >"$root/installed";; esac;; esac
case $* in *--downloadonly*) case $* in *'*.copy_local=1'*) : >"$root/copied";; esac;; esac
/bin/cat "$root/table"
`})
	t.Setenv("PATH", filepath.Join(m.Root, "bin"))
	m.Yum = true
	chmodErr := os.Chmod(filepath.Join(m.Root, "bin/yum"), 0o755)
	_, resolveErr := m.Resolve(t.Context(), Request{Install: []string{"cri-o"}})
	_, downloadErr := m.Download(t.Context(), Request{Install: []string{"cri-o"}}, m.Root)
	_, notCopied := os.Stat(filepath.Join(m.Root, "copied"))
	if _, notInstalled := os.Stat(filepath.Join(m.Root, "installed")); errors.Join(chmodErr, resolveErr, downloadErr, notCopied) != nil || notInstalled == nil {
		t.Error(chmodErr, resolveErr, downloadErr, notCopied, notInstalled)
	}
}

func TestYumsHeldDependencyIsNamed(t *testing.T) {
	m := managerWith(t, map[string]string{"etc/yum/pluginconf.d/versionlock.list": "2:conmon-2.0.8-1.el7.*\n"})
	m.Yum, m.Pinned = true, []string{"cri-o"}
	err := m.diagnose(t.Context(), command.Output{Stderr: "Error: Package: cri-o-1.21.4-1.el7.x86_64 (ose)\n           Requires: conmon >= 2:2.0.29\n"}, nil)
	if !strings.Contains(err.Error(), "new cri-o needs another version of conmon, which is held back by a version lock") {
		t.Error(err)
	}
}
