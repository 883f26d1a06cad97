//go:build lab

package hostlab

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/rpmpack"
)

// rpm describes a package of a test's own. They are written directly, as rpmbuild would take most of a seed's time.
type rpm struct {
	name string
	// version is [epoch:]version-release.
	version string
	// arch is x86_64 if empty.
	arch                                      string
	requires, provides, obsoletes, recommends []string
	// files are programs and data; config and noReplace are paths of %config and %config(noreplace) files, which differ by version.
	files             []string
	config, noReplace string
	post              string
	// undated leaves out the time of the build, as some vendors' tools do.
	undated bool
	// stream is NAME:STREAM for a module's package.
	stream string
	// erratum is the ID of the advisory that it came with. One with no severity is a bug fix.
	erratum, severity string
	// contents replaces the usual text of some files.
	contents map[string]string
	// inert leaves out the scriptlets, which would rule out an install in place.
	inert bool
}

// pkg takes NAME VERSION, and the ID of an Important erratum if it has one.
func pkg(words string) rpm {
	f := append(strings.Fields(words), "")
	return rpm{name: f[0], version: f[1], erratum: f[2], severity: "Important"}
}

func (p rpm) architecture() string { return cmp.Or(p.arch, "x86_64") }

// String is as listPackages has it.
func (p rpm) String() string { return p.name + "-" + p.version + "." + p.architecture() }

func (p rpm) file() string { return strings.ReplaceAll(p.String(), ":", "_") + ".rpm" }

func (p rpm) split() (epoch, version, release string) {
	epoch, rest, found := strings.Cut(p.version, ":")
	if !found {
		epoch, rest = "0", p.version
	}
	version, release, _ = strings.Cut(rest, "-")
	return epoch, version, release
}

// stepHook is run by every package's %pre and %post, if it exists, with that word and the package's name.
const stepHook = "/etc/lab/step"

const (
	tagFileColors      = 1140
	tagModularityLabel = 5096
)

func relations(texts []string) (list rpmpack.Relations) {
	for _, text := range texts {
		list = append(list, must(rpmpack.NewRelation(text)))
	}
	return list
}

func (p rpm) build() []byte {
	epoch, version, release := p.split()
	about := rpmpack.RPMMetaData{
		Name: p.name, Version: version, Release: release, Arch: p.architecture(), Epoch: rpmpack.NoEpoch, Summary: "A sample",
		Requires: relations(p.requires), Provides: relations(append(p.provides, p.name+" = "+p.version)), Obsoletes: relations(p.obsoletes), Recommends: relations(p.recommends),
	}
	if !p.undated {
		about.BuildTime = time.Unix(1e9, 0)
	}
	if epoch != "0" {
		about.Epoch = uint32(must(strconv.Atoi(epoch)))
	}
	file := must(rpmpack.NewRPM(about))
	kinds := map[string]rpmpack.FileType{p.config: rpmpack.ConfigFile, p.noReplace: rpmpack.ConfigFile | rpmpack.NoReplaceFile}
	delete(kinds, "")
	for _, path := range p.files {
		kinds[path] = rpmpack.GenericFile
	}
	var colors []uint32
	for _, path := range slices.Sorted(maps.Keys(kinds)) {
		file.AddFile(rpmpack.RPMFile{Name: path, Body: []byte(cmp.Or(p.contents[path], "as packaged in "+p.version)), Mode: 0o644, Owner: "root", Group: "root", Type: kinds[path]})
		// rpm tells two architectures apart by the colour of their libraries.
		colors = append(colors, map[string]uint32{"/usr/lib": 1, "/usr/lib64": 2}[filepath.Dir(path)])
	}
	if colors != nil {
		file.AddCustomTag(tagFileColors, rpmpack.EntryUint32(colors))
	}
	if p.stream != "" {
		file.AddCustomTag(tagModularityLabel, rpmpack.EntryString(p.stream+":1:c0ffee00"))
	}
	hook := "if [ -e " + stepHook + " ]; then " + stepHook + " %s " + p.name + " || exit; fi\n"
	if !p.inert {
		file.AddPrein(fmt.Sprintf(hook, "pre"))
		file.AddPostin(fmt.Sprintf(hook, "post") + p.post)
	}
	var built bytes.Buffer
	if err := file.Write(&built); err != nil {
		panic(err)
	}
	return built.Bytes()
}

// here runs a tool on this machine, to make files for the host.
func (h *host) here(argv ...string) {
	h.t.Helper()
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		h.t.Fatalf("%v: %v\n%s", argv, err, output)
	}
}

// give installs packages with no word to dnf.
func (h *host) give(list ...rpm) {
	h.t.Helper()
	var files []string
	for _, p := range list {
		files = append(files, "/srv/given/"+p.file())
		h.write("/srv/given/"+p.file(), string(p.build()))
	}
	h.sh("rpm --install --oldpackage " + strings.Join(files, " "))
}

// offer makes those the packages of the enabled repository "site".
func (h *host) offer(list ...rpm) {
	h.t.Helper()
	h.publish("/srv/site", list)
	if h.read(siteRepo) == "" {
		h.write(siteRepo, "[site]\nname=site\nbaseurl=file:///srv/site\ngpgcheck=0\nmetadata_expire=0\n")
	}
}

const siteRepo = "/etc/yum.repos.d/site.repo"

func (h *host) publish(dir string, list []rpm) {
	h.t.Helper()
	h.note("%s has %v", dir, list)
	h.check(os.RemoveAll(h.path(dir)))
	h.check(os.MkdirAll(h.path(dir), 0o755))
	for _, p := range list {
		h.write(dir+"/"+p.file(), string(p.build()))
	}
	// createrepo_c takes the modules from the directory by itself.
	if modules := modulesOf(list); modules != "" {
		h.write(dir+"/modules.yaml", modules)
	}
	h.here("createrepo_c", "--no-database", "--workers=1", h.path(dir))
	h.announce(dir, updateinfoOf(list))
}

// announce replaces the errata of a repository.
func (h *host) announce(dir, updateinfo string) {
	h.t.Helper()
	h.write(dir+"/updateinfo.xml", updateinfo)
	h.here("modifyrepo_c", h.path(dir+"/updateinfo.xml"), h.path(dir+"/repodata"))
}

func cveOf(erratum string) string { return "CVE-2031-" + erratum }

func updateinfoOf(list []rpm) string {
	byErratum := map[string][]rpm{}
	for _, p := range list {
		byErratum[p.erratum] = append(byErratum[p.erratum], p)
	}
	delete(byErratum, "")
	text := "<updates>\n"
	for _, id := range slices.Sorted(maps.Keys(byErratum)) {
		first, kind, module := byErratum[id][0], "security", ""
		if first.severity == "" {
			kind = "bugfix"
		}
		if name, stream, modular := strings.Cut(first.stream, ":"); modular {
			module = fmt.Sprintf(`<module name=%q stream=%q version="1" context="c0ffee00" arch="x86_64"/>`, name, stream)
		}
		text += fmt.Sprintf(`<update type=%q><id>%s</id><title>An update</title><severity>%s</severity><references><reference type="cve" id=%q/></references><pkglist><collection>%s`,
			kind, id, cmp.Or(first.severity, "None"), cveOf(id), module)
		for _, p := range byErratum[id] {
			epoch, version, release := p.split()
			text += fmt.Sprintf(`<package name=%q epoch=%q version=%q release=%q arch=%q><filename>%s</filename></package>`, p.name, epoch, version, release, p.architecture(), p.file())
		}
		text += "</collection></pkglist></update>\n"
	}
	return text + "</updates>\n"
}

// modulesOf makes the stream "a" each module's default.
func modulesOf(list []rpm) (text string) {
	artifacts := map[string][]string{}
	for _, p := range list {
		epoch, version, release := p.split()
		artifacts[p.stream] = append(artifacts[p.stream], fmt.Sprintf(`"%s-%s:%s-%s.%s"`, p.name, epoch, version, release, p.architecture()))
	}
	delete(artifacts, "")
	for _, label := range slices.Sorted(maps.Keys(artifacts)) {
		name, stream, _ := strings.Cut(label, ":")
		text += fmt.Sprintf("---\ndocument: modulemd\nversion: 2\ndata: {name: %s, stream: %s, version: 1, context: c0ffee00, arch: x86_64, summary: s, description: d,\n"+
			"  license: {module: [MIT]}, artifacts: {rpms: [%s]}}\n...\n", name, stream, strings.Join(artifacts[label], ", "))
		if stream == "a" {
			text += "---\ndocument: modulemd-defaults\nversion: 1\ndata: {module: " + name + ", stream: a}\n...\n"
		}
	}
	return text
}
