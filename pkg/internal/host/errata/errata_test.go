package errata

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

func cached(t *testing.T, file, updates string) []packages.Metadata {
	dir := t.TempDir()
	index := `<repomd xmlns="http://linux.duke.edu/metadata/repo"><data type="updateinfo"><location href="repodata/` + file + `"/></data></repomd>`
	if os.WriteFile(filepath.Join(dir, "repomd.xml"), []byte(index), 0o600) != nil || os.WriteFile(filepath.Join(dir, file), []byte(updates), 0o600) != nil {
		t.Fatal("cannot write")
	}
	return []packages.Metadata{{Repo: "base", Dir: dir}}
}

// erratum takes each package as name, arch, epoch and version.
func erratum(id, module string, builds ...string) string {
	for _, build := range builds {
		f := strings.Fields(build)
		module += fmt.Sprintf(`<package name=%q arch=%q epoch=%q version=%q release="1"/>`, f[0], f[1], f[2], f[3])
	}
	return `<update type="security"><id>` + id + `</id><pkglist><collection>` + module + `</collection></pkglist></update>`
}

var host = Host{
	Installed: packages.Installed{
		{Name: "kernel", Arch: "x86_64", Version: "1-1"}, {Name: "kernel", Arch: "x86_64", Version: "3-1"},
		{Name: "tar", Arch: "x86_64", Version: "2:1-1"}, {Name: "perl", Arch: "x86_64", Version: "5-1"},
		{Name: "runc", Arch: "x86_64", Version: "1-1.module+el8"}, {Name: "crun", Arch: "x86_64", Version: "1-1.rhaos4.18"},
	},
	Takes:  func(p packages.Package) bool { return !strings.Contains(p.Version, "99") },
	Stream: func(module string) string { return map[string]string{"perl": "5"}[module] },
}

func TestWhichAdvisoriesApply(t *testing.T) {
	catalog := Read(t.Context(), cached(t, "u.xml", "<updates>"+
		erratum("has-a-newer-kernel", "", "kernel x86_64 0 2")+erratum("lower-epoch", "", "tar x86_64 0 9")+
		erratum("other-arch", "", "tar i686 2 2", "tar src 2 2")+erratum("other-stream", `<module name="perl" stream="6"/>`, "perl x86_64 0 6")+
		erratum("no-stream", `<module name="container-tools" stream="rhel8"/>`, "runc x86_64 0 2", "crun x86_64 0 2")+
		erratum("later-release", "", "tar x86_64 2 99")+erratum("absent", "", "httpd x86_64 0 1")+
		erratum("fixed", "", "tar noarch 2 2", "httpd x86_64 0 1")+erratum("beyond", "", "tar x86_64 2 3")+
		erratum("half", `<module name="perl" stream="5"/>`, "tar x86_64 2 2", "perl x86_64 0 5.1")+"</updates>"), host)
	errata := catalog.Assess(host.Installed.After([]agent.Change{{Action: agent.Upgrade, Name: "tar", Arch: "x86_64", From: "2:1-1", To: "2:2-1"}}))
	got := ""
	for _, list := range [][]agent.Advisory{errata.Fixes, errata.Open} {
		for _, a := range list {
			got += fmt.Sprint(a.ID, a.Packages)
		}
		got += "/"
	}
	if got != "fixed[tar]/beyond[tar]half[perl]no-stream[runc]/" || errata.Unknown != nil || fmt.Sprint(catalog.Unheard([]string{"absent", "typo"})) != "[typo]" {
		t.Errorf("%s, %v", got, errata.Unknown)
	}
}

func TestWhatCannotBeReadIsUnknown(t *testing.T) {
	for want, repos := range map[string][]packages.Metadata{
		"no errata data": cached(t, "u.xml", "<updates/>"), "unexpected EOF": cached(t, "u.xml", "<updates>"+erratum("a", "")),
		"cannot be read": cached(t, "u.xml.gz", "not gzip"), "unknown format": cached(t, "u.xml.zck", ""),
		"not read it yet": {{Repo: "base"}}, "none is enabled": nil,
	} {
		if gaps := Read(t.Context(), repos, host).Assess(nil).Unknown; len(gaps) != 1 || !strings.Contains(gaps[0].Reason, want) {
			t.Errorf("%s: %v", want, gaps)
		}
	}
}
