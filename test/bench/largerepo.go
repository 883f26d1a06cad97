package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// hostSize is what a host has, and what its repositories offer.
type hostSize struct{ installed, toUpdate, onOffer, advisories int }

var (
	realSize  = hostSize{installed: 800, toUpdate: 400, onOffer: 20000, advisories: 6000}
	tenthSize = hostSize{installed: 80, toUpdate: 40, onOffer: 2000, advisories: 600}
)

const filesEach = 40

// build is one version of a package. Installed ones have version 1 and their updates version 2.
type build struct{ name, version string }

func installedName(i int) string { return fmt.Sprintf("site-lib%d", i) }

// writeRepos makes two in dir: signed, with the RPMs, and listed, which has only the metadata of packages that nothing takes.
func (size hostSize) writeRepos(dir string) {
	work := must(os.MkdirTemp("", "bench-"))
	defer os.RemoveAll(work)
	signed, listed := filepath.Join(dir, "signed"), filepath.Join(dir, "listed")
	buildRPMs(filepath.Join(work, "1"), signed, "1", size.installed)
	buildRPMs(filepath.Join(work, "2"), signed, "2", size.toUpdate)
	sign(work, signed)
	var updates, others []build
	for i := range size.toUpdate {
		updates = append(updates, build{installedName(i), "2"})
	}
	// As in RHEL's repositories, many are earlier builds of what the host has.
	for i := range size.onOffer - size.installed - size.toUpdate {
		if i%4 == 0 {
			others = append(others, build{installedName(i / 4 % size.installed), fmt.Sprint("0.", i)})
		} else {
			others = append(others, build{fmt.Sprint("other", i/4), fmt.Sprint(i % 4)})
		}
	}
	check(os.MkdirAll(listed, 0o755))
	output(exec.Command("createrepo_c", "--no-database", signed))
	output(exec.Command("createrepo_c", "--no-database", listed))
	addMetadata(work, listed, "primary", primaryXML(others))
	addMetadata(work, signed, "updateinfo", updateinfoXML(2031, updates))
	addMetadata(work, listed, "updateinfo", updateinfoXML(2029, others[:size.advisories-size.toUpdate]))
}

func buildRPMs(work, out, version string, count int) {
	spec := "Name: site-libs\nVersion: " + version + "\nRelease: 1\nSummary: Data\nLicense: none\nAutoReqProv: no\n%description\nData\n"
	for i := range count {
		name := installedName(i)
		dir := "/usr/share/" + name
		spec += fmt.Sprintf("%%package -n %s\nSummary: Data\nAutoReqProv: no\nRequires: %s\n%%description -n %[1]s\nData\n%%files -n %[1]s\n%[3]s\n", name, installedName(i/2), dir)
		check(os.MkdirAll(work+"/root"+dir, 0o755))
		for file := range filesEach {
			check(os.WriteFile(fmt.Sprint(work, "/root", dir, "/", file), []byte(name+version), 0o644))
		}
	}
	check(os.WriteFile(work+"/spec", []byte(spec), 0o644))
	output(exec.Command("rpmbuild", "--quiet", "-bb", "--buildroot", work+"/root", "-D", "_topdir "+work, "-D", "_dbpath "+work+"/db", "-D", "_rpmdir "+out,
		"-D", "_build_name_fmt %%{NAME}-%%{VERSION}.rpm", "-D", "__os_install_post %{nil}", "-D", "_binary_payload w1.zstdio", work+"/spec"))
}

// sign leaves the public key beside the RPMs.
func sign(work, dir string) {
	const signer = "bench@lab.test"
	output(exec.Command("gpg", "--homedir", work, "--batch", "--passphrase", "", "--quick-generate-key", signer, "rsa2048", "sign", "never"))
	macros := []string{"-D", "_dbpath " + work + "/db", "-D", "_gpg_path " + work, "-D", "_gpg_name " + signer, "-D", "__gpg /usr/bin/gpg", "--addsign"}
	output(exec.Command("rpmsign", append(macros, must(filepath.Glob(dir+"/*.rpm"))...)...))
	output(exec.Command("gpg", "--homedir", work, "--armor", "--output", dir+"/key", "--export", signer))
	output(exec.Command("gpgconf", "--homedir", work, "--kill", "gpg-agent"))
}

func addMetadata(work, repo, kind, text string) {
	file := filepath.Join(work, kind+".xml")
	check(os.WriteFile(file, []byte(`<?xml version="1.0" encoding="UTF-8"?>`+"\n"+text), 0o644))
	output(exec.Command("modifyrepo_c", "--mdtype", kind, file, filepath.Join(repo, "repodata")))
}

func primaryXML(builds []build) string {
	var text strings.Builder
	fmt.Fprintf(&text, `<metadata xmlns="http://linux.duke.edu/metadata/common" xmlns:rpm="http://linux.duke.edu/metadata/rpm" packages="%d">`, len(builds))
	for i, b := range builds {
		fmt.Fprintf(&text, `
<package type="rpm"><name>%[1]s</name><arch>x86_64</arch><version epoch="0" ver="%[2]s" rel="1"/>
<checksum type="sha256" pkgid="YES">%064[3]x</checksum><summary>Data</summary><size package="9000"/><location href="%[1]s-%[2]s.rpm"/>
<format><rpm:provides><rpm:entry name="%[1]s" flags="EQ" epoch="0" ver="%[2]s" rel="1"/></rpm:provides>
<rpm:requires><rpm:entry name="site-lib0"/></rpm:requires></format></package>`, b.name, b.version, i)
	}
	return text.String() + "</metadata>\n"
}

// updateinfoXML gives each build a security advisory.
func updateinfoXML(year int, builds []build) string {
	var text strings.Builder
	for i, b := range builds {
		fmt.Fprintf(&text, `
<update from="bench@lab.test" status="final" type="security" version="1">
<id>RHSA-%[1]d:%[2]d</id><title>%[3]s update</title><issued date="%[1]d-01-14 00:00:00"/><severity>Moderate</severity>
<references><reference href="http://repo.lab.test/" id="CVE-%[1]d-%[2]d" type="cve" title="CVE-%[1]d-%[2]d"/></references>
<pkglist><collection short=""><name>bench</name>
<package name="%[3]s" version="%[4]s" release="1" epoch="0" arch="x86_64"><filename>%[3]s-%[4]s.rpm</filename></package>
</collection></pkglist></update>`, year, 10000+i, b.name, b.version)
	}
	return "<updates>" + text.String() + "</updates>\n"
}
