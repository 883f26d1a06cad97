package rpms

import (
	"fmt"
	"path/filepath"
	"slices"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Erratum is the advisory that a package came with. The numbers are made up, and one with no severity is a bug fix.
type Erratum struct{ ID, Severity, CVE string }

// Any real library will do for a process to map.
const someLibrary = "/usr/lib/x86_64-linux-gnu/libz.so.1"

// offTheLists are packages that no release asks for, and their updates.
func offTheLists() []Package {
	expat := func(repo, release string, erratum Erratum) Package {
		return Package{Repo: repo, Name: "expat", Version: "2.2.5", Release: release, Erratum: erratum, Programs: map[string]string{"/usr/lib64/libsite-expat.so.1": someLibrary}}
	}
	tool := func(repo, name, release string, erratum Erratum) Package {
		return Package{Repo: repo, Name: name, Version: "1.0", Release: release, Erratum: erratum, Files: run.Tree{"/usr/bin/" + name: run.Script("echo " + release)}}
	}
	all := []Package{expat(site.RepoBase, "11.el8", Erratum{"RHSA-2030:0001", "Low", "CVE-2030-0001"})}
	for _, name := range []string{"unzip", "zip", "wget"} {
		all = append(all, tool(site.RepoBase, name, "1.el8", Erratum{}))
	}
	for _, repo := range []string{site.RepoSecurity, site.RepoLater} {
		scripted := tool(repo, "wget", "2.el8", Erratum{"RHSA-2031:0103", "Low", "CVE-2031-1003"})
		scripted.Scriptlets = "%post\necho '# from wget' >>/etc/containers/storage.conf\n"
		all = append(all, scripted,
			expat(repo, "13.el8", Erratum{"RHSA-2031:0101", "Important", "CVE-2031-1001"}),
			tool(repo, "unzip", "2.el8", Erratum{"RHSA-2031:0102", "Moderate", "CVE-2031-1002"}),
			tool(repo, "zip", "2.el8", Erratum{ID: "RHBA-2031:0104"}),
			tool(repo, "httpd", "2.el8", Erratum{"RHSA-2031:0105", "Critical", "CVE-2031-1005"}))
	}
	return append(all, expat(site.RepoLater, "15.el8", Erratum{"RHSA-2031:0201", "Critical", "CVE-2031-2001"}))
}

// addUpdateinfo leaves a repository without if none of its packages has an erratum.
func addUpdateinfo(repo, work string, packages []Package) error {
	packages = slices.DeleteFunc(packages, func(p Package) bool { return p.Erratum.ID == "" })
	if len(packages) == 0 {
		return nil
	}
	text := `<?xml version="1.0" encoding="UTF-8"?>` + "\n<updates>\n"
	for _, p := range packages {
		kind, severity, reference := "bugfix", "None", ""
		if e := p.Erratum; e.Severity != "" {
			kind, severity, reference = "security", e.Severity, fmt.Sprintf(`<reference href="http://%s/cve/%s" id="%[2]s" type="cve" title="%[2]s"/>`, site.RepoHost, e.CVE)
		}
		text += fmt.Sprintf(`<update from="release@lab.test" status="final" type="%s" version="1">
  <id>%s</id><title>%s update</title><issued date="2031-01-14 00:00:00"/><severity>%s</severity>
  <references>%s</references>
  <pkglist><collection short=""><name>lab</name>
    <package name="%[3]s" version="%[6]s" release="%[7]s" epoch="0" arch="x86_64"><filename>%[3]s-%[6]s-%[7]s.x86_64.rpm</filename></package>
  </collection></pkglist>
</update>
`, kind, p.Erratum.ID, p.Name, severity, reference, p.Version, p.Release)
	}
	if err := (run.Tree{"updateinfo.xml": {Text: text + "</updates>\n"}}).Write(work); err != nil {
		return err
	}
	return run.Program("modifyrepo_c", filepath.Join(work, "updateinfo.xml"), filepath.Join(repo, "repodata"))
}
