package yum

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/packages"
)

const table = `
================================================================================
 Package     Arch       Version             Repository                     Size
================================================================================
Installing:
 kernel      x86_64     3.10.0-3.el7        base                           10 M
     replacing  old-thing.noarch 2:1.0-1
Updating:
 NetworkManager-libreswan
             x86_64     1:1.2.10-7.el7      rhel-7-server-extras-and-more-rpms
                                                                          1.5 k
Removing:
 kernel      x86_64     3.10.0-1.el7        @base                          0  
Installing for dependencies:
 conmon      x86_64     2:2.0.29-1.el7      ose                            37 k

Transaction Summary
================================================================================
Install  1 Package (+1 Dependent package)
Upgrade  1 Package
Remove   1 Package
`

var installed = packages.ParseList(`kernel x86_64 3.10.0-1.el7
kernel x86_64 3.10.0-2.el7
old-thing noarch 2:1.0-1
NetworkManager-libreswan x86_64 1:1.2.4-2.el7
`)

// hostWith has a yum that notes its arguments, and prints the file "says".
func hostWith(t *testing.T, files map[string]string) *packages.Manager {
	files["bin/rpm"], files["run/.keep"] = "#!/bin/sh\n", ""
	files["bin/yum"] = `#!/bin/sh
root=${0%/bin/yum}
echo "$*" >>"$root/asked"
case $* in
*' shell '*) for script; do :; done; /bin/cat "$script" >>"$root/asked";;
*makecache*) exit 0;;
esac
/bin/cat "$root/says"
`
	root := hosttest.Tree(t, files)
	t.Setenv("PATH", filepath.Join(root, "bin"))
	return &packages.Manager{Root: root, Yum: true, Installed: installed, Progress: func(string) {}, Proxied: map[string]bool{}}
}

func open(t *testing.T, m *packages.Manager, source packages.Source) packages.Session {
	s, err := Open(t.Context(), m, source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func lastAsked(m *packages.Manager) string {
	asked, _ := os.ReadFile(filepath.Join(m.Root, "asked"))
	return string(asked[strings.LastIndex(string(asked), "--color"):])
}

func TestTheTableIsReadAsAMove(t *testing.T) {
	solution, err := open(t, hostWith(t, map[string]string{"says": table}), packages.Source{}).Solve(t.Context(), packages.Request{Install: []string{"kernel"}})
	if err != nil {
		t.Fatal(err)
	}
	want := []hoststate.Change{
		{Action: hoststate.Install, Name: "conmon", Arch: "x86_64", To: "2:2.0.29-1.el7", Repo: "ose", Bytes: 37 << 10, Dependency: true},
		{Action: hoststate.Install, Name: "kernel", Arch: "x86_64", From: "3.10.0-2.el7", To: "3.10.0-3.el7", Repo: "base", Bytes: 10 << 20},
		{Action: hoststate.Upgrade, Name: "NetworkManager-libreswan", Arch: "x86_64", From: "1:1.2.4-2.el7", To: "1:1.2.10-7.el7", Repo: "rhel-7-server-extras-and-more-rpms", Bytes: 1536},
		{Action: hoststate.Erase, Name: "kernel", Arch: "x86_64", From: "3.10.0-1.el7"},
		{Action: hoststate.Erase, Name: "old-thing", Arch: "noarch", From: "2:1.0-1", ReplacedBy: "kernel"},
	}
	if diff := cmp.Diff(want, solution.Changes()); diff != "" {
		t.Error(diff)
	}
}

func TestAnErasureUnderAnUnknownHeadingIsNotOverlooked(t *testing.T) {
	if _, _, err := parseTable(strings.Replace(table, "Removing:", "Discarding:", 1)); err == nil {
		t.Error("the table passed")
	}
}

// By yum's source, it installs unasked under alwaysprompt=0, and copies nothing from a file:// repository.
func TestYumOnlyPlansAndReallyDownloads(t *testing.T) {
	m := hostWith(t, map[string]string{"says": table})
	s, request := open(t, m, packages.Source{}), packages.Request{Install: []string{"cri-o"}}
	if _, err := s.Solve(t.Context(), request); err != nil || !strings.Contains(lastAsked(m), "alwaysprompt=1") || !strings.Contains(lastAsked(m), "--assumeno") {
		t.Error(err, lastAsked(m))
	}
	if err := s.Download(t.Context(), request, m.Root); err != nil || !strings.Contains(lastAsked(m), "*.copy_local=1") || !strings.Contains(lastAsked(m), "--downloadonly") {
		t.Error(err, lastAsked(m))
	}
}

func TestOnlyARepositoryWithNoRouteGoesToTheClustersProxy(t *testing.T) {
	m := hostWith(t, map[string]string{"etc/yum.repos.d/site.repo": "[satellite]\r\nbaseurl = https://satellite.test/os\r\n" +
		"[cdn]\nbaseurl=https://cdn.test/ocp\n[own]\nbaseurl=https://own.test/\nproxy=http://other.test\n[inside]\nbaseurl=https://192.0.2.7/\n"})
	m.Proxy = agent.Proxy{HTTPS: "http://proxy.test:3128", NoProxy: "192.0.2.0/24"}
	s := open(t, m, packages.Source{Optional: true}).(*session)
	if env := s.routeEnv(); env != nil {
		t.Error(env)
	}
	for _, id := range []string{"own", "inside", "cdn"} {
		_ = s.persist(t.Context(), func() error { return &packages.Failure{Repo: id, Detail: "curl#7 - failed"} })
	}
	if env := s.routeEnv(); len(m.Proxied) != 1 || !slices.Contains(env, "no_proxy=satellite.test,192.0.2.7") || !slices.Contains(env, "https_proxy=http://proxy.test:3128") {
		t.Error(m.Proxied, env)
	}
}

func unsolvable(t *testing.T, files map[string]string) *packages.Unsolvable {
	_, err := open(t, hostWith(t, files), packages.Source{}).Solve(t.Context(), packages.Request{Install: []string{"cri-o"}})
	found, is := errors.AsType[*packages.Unsolvable](err)
	if !is {
		t.Fatal(err)
	}
	return found
}

func TestUnmatchedPackagesAreExplainedFromYumsFiles(t *testing.T) {
	got := unsolvable(t, map[string]string{
		"etc/yum.conf": "[main]\nexclude=cri-o*\n", lockFile: "0:openshift-hyperkube-4.7.0-1.*\n",
		"says": "No package cri-o-1.21.* available.\nNo package openshift-hyperkube-4.8.* available.\nNo package jq available.\n",
	})
	want := []packages.Unmatched{{Spec: "cri-o-1.21.*", Hold: "excluded in /etc/yum.conf [main]"}, {Spec: "openshift-hyperkube-4.8.*", Hold: lockedText}, {Spec: "jq"}}
	if diff := cmp.Diff(want, got.Unmatched); diff != "" {
		t.Error(diff)
	}
}

func TestAHeldDependencyIsNamed(t *testing.T) {
	got := unsolvable(t, map[string]string{
		lockFile: "2:conmon-2.0.8-1.el7.*\n", "says": "Error: Package: cri-o-1.21.4-1.el7.x86_64 (ose)\n           Requires: conmon >= 2:2.0.29\n",
	})
	if !slices.Equal(got.Blocked, []packages.Blocked{{Name: "cri-o", Needs: "conmon", Hold: lockedText}}) {
		t.Error(got.Blocked)
	}
}

func TestAHeldFileIsNotGivenToYum(t *testing.T) {
	m := hostWith(t, map[string]string{"says": "Nothing to do\n", "etc/yum.conf": "[main]\nexclude=kernel-3.10.0-3*\n", lockFile: "2:old-thing-1.0-1.*\n"})
	source := packages.Source{Offline: true}
	for _, p := range packages.ParseList("kernel x86_64 3.10.0-3.el7\nold-thing noarch 2:1.0-2\nNetworkManager-libreswan x86_64 1:2-1\nconmon x86_64 1-1\n") {
		source.Files = append(source.Files, packages.File{Package: p, Path: "/" + p.Name + ".rpm"})
	}
	s := open(t, m, source)
	holds, _ := s.Holds(t.Context(), installed.Names())
	if len(holds) != 3 || holds.On("NetworkManager-libreswan") != "" { // the two files, and the locked build
		t.Error(holds)
	}
	_, err := s.Solve(t.Context(), packages.Request{Upgrade: agent.Patching{All: true}})
	if err != nil || !strings.HasSuffix(lastAsked(m), "\ninstall /conmon.rpm\nupdate /NetworkManager-libreswan.rpm\nrun\n") {
		t.Error(err, lastAsked(m))
	}
}

func TestAWithdrawnBuildAndOneThatIsNotIncludedAreHeld(t *testing.T) {
	m := hostWith(t, map[string]string{lockFile: "!0:tar-1-2.*\n", "etc/yum.repos.d/site.repo": "[site]\nincludepkgs=tar\n"})
	source := packages.Source{Offline: true}
	for _, p := range packages.ParseList("tar x86_64 1-2\ntar x86_64 1-3\nzip x86_64 1-2\n") {
		source.Files = append(source.Files, packages.File{Package: p, Repo: "site"})
	}
	holds, _ := open(t, m, source).Holds(t.Context(), []string{"tar", "zip"})
	if got := fmt.Sprint(holds); got != "map[tar-1-2.x86_64:"+lockedText+" zip-1-2.x86_64:excluded in /etc/yum.repos.d/site.repo [site]]" {
		t.Error(got)
	}
}

func TestTraitsAreReadFromRPM(t *testing.T) {
	got := parseTraits(`package kernel x86_64 3-1
provides kernel = 3-1
provides kernel(printk) = 0x1
provides kernel(other) = 0x2
package gpg-pubkey (none) 1-1
provides kernel
package kmod-gpu x86_64 1-1
provides installonlypkg(kernel-module)
requires kernel = 3-1
requires kernel(printk) = 0x1
requires bash
file /lib/modules/3-1.x86_64/gpu.ko.xz
package tar x86_64 1-1
file /usr/bin/tar
`, listed(defaultSideBySide))
	if want := "map[kernel-3-1.x86_64:{true true [] [] [kernel(printk) = 0x1]} kmod-gpu-1-1.x86_64:{true false [kernel = 3-1 kernel(printk) = 0x1] [/lib/modules/3-1.x86_64/gpu.ko.xz] []}]"; fmt.Sprint(got) != want {
		t.Error(got)
	}
}

func TestUpdatesAreReadAlsoFromWrappedRows(t *testing.T) {
	const output = `Loaded plugins: product-id, search-disabled-repos
base      2.8 MB/s | 3.0 kB     00:00
3 package(s) needed for security, out of 9 available

libstdc++.x86_64        4.8.5-44.el7      base
ose-aws-ecr-image-credential-provider.x86_64
                        1:4.18.0-1.el8    ocp
lettered2.noarch        v1.1-el8          base
python3.11.src          3.11.9-1.el8      base
Obsoleting Packages
conmon-rs.noarch        0.6-1.el8         ocp
    oci-umount.x86_64   2:2.5-3.el7       @base
Security: kernel-3.10.0-1160.el7.x86_64 is an installed security update
`
	if got := fmt.Sprint(parseUpdates(output)); got != "[libstdc++-4.8.5-44.el7.x86_64 ose-aws-ecr-image-credential-provider-4.18.0-1.el8.x86_64 lettered2-v1.1-el8.noarch conmon-rs-0.6-1.el8.noarch]" {
		t.Error(got)
	}
}

func TestOffersHaveTheirRepositoryAndItsHolds(t *testing.T) {
	m := hostWith(t, map[string]string{
		"etc/yum.repos.d/site.repo": "[site-$tier]\nexclude=kernel\n", "etc/yum/vars/tier": "prod\n",
		"says": "Installed Packages\nkernel.x86_64   3.10.0-2.el7   installed\nAvailable Packages\nkernel.x86_64   3.10.0-3.el7   site-prod\n" +
			"NetworkManager-libreswan.x86_64\n                1:1.2.10-7.el7 base\n",
	})
	offers, err := open(t, m, packages.Source{}).Offers(t.Context(), []string{"kernel", "NetworkManager-libreswan"})
	if err != nil || len(offers) != 2 || offers[0].Hold != "excluded in /etc/yum.repos.d/site.repo [site-prod]" || offers[1].Package.Version != "1:1.2.10-7.el7" {
		t.Errorf("%+v, %v", offers, err)
	}
}

func TestErrataThatCannotBeReadAreUnknown(t *testing.T) {
	const erratum = `<update type="security"><id>A1</id><references><reference type="cve" id="CVE-1"/></references><pkglist><collection>` +
		`<package name="kernel" arch="x86_64" epoch="0" version="4" release="1"/><package name="absent" arch="x86_64" version="4" release="1"/></collection></pkglist></update>`
	files := map[string]string{"etc/yum.repos.d/all.repo": "[unread]\n[off]\nenabled=0\n"}
	for id, text := range map[string]string{"good.xml": "<updates>" + erratum + "</updates>", "empty.xml": "<updates/>", "torn.xml": "<updates><update>", "plain.gz": "not gzip", "odd.zck": ""} {
		dir := "var/cache/yum/x86_64/7Server/" + id
		files["etc/yum.repos.d/"+id+".repo"], files[dir+"/cachecookie"], files[dir+"/"+id] = "["+id+"]\n", "", text
		files[dir+"/repomd.xml"] = `<repomd><data type="updateinfo"><location href="repodata/` + id + `"/></data></repomd>`
	}
	path := os.Getenv("PATH")
	s := open(t, hostWith(t, files), packages.Source{})
	t.Setenv("PATH", path)
	found, err := s.Advisories(t.Context(), packages.Search{IDs: []string{"a1", "CVE-1", "typo"}})
	if err != nil || len(found.List) != 1 || !slices.Equal(found.List[0].FixedIn, []agent.Build{{Name: "kernel", Arch: "x86_64", Version: "4-1"}}) {
		t.Errorf("%+v, %v", found, err)
	}
	want := map[string]string{"unread": "not read it yet", "empty.xml": "no errata data", "torn.xml": "unexpected EOF", "plain.gz": "cannot be read", "odd.zck": "unknown format"}
	for _, gap := range found.Gaps {
		if !strings.Contains(gap.Reason, want[gap.Repo]) || len(found.Gaps) != len(want) {
			t.Errorf("%v among %v", gap, found.Gaps)
		}
	}
	if !slices.Equal(found.Unheard, []string{"typo"}) {
		t.Error(found.Unheard)
	}
}
