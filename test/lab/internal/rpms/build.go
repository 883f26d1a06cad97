package rpms

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// KeyFile is the name of the public key in the directory that Build fills.
const KeyFile = "RPM-GPG-KEY-lab"

// Repos lists the repositories, and whether nodes have each enabled.
var Repos = map[string]bool{
	site.RepoBase: true, site.Repo417: true, site.Repo418: true, site.Repo419: true,
	site.RepoUpdate: false, site.RepoErrata: false, site.RepoPatch: false, site.RepoBadSig: false, site.RepoLegacy: false, site.RepoSecurity: false, site.RepoLater: false,
}

// Build makes a directory for each repository in dir, signed with keys that are then thrown away.
func Build(dir string, packages []Package) error {
	// Not under dir: gpg-agent's socket needs a short path.
	work, err := os.MkdirTemp("", "lab-rpms-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	var builds errgroup.Group
	builds.SetLimit(4)
	for _, p := range packages {
		builds.Go(func() error {
			return p.build(filepath.Join(work, p.Repo, p.Name+"-"+p.Release), filepath.Join(dir, p.Repo))
		})
	}
	if err := builds.Wait(); err != nil {
		return err
	}

	defer func() { _ = run.Program("gpgconf", "--homedir", work, "--kill", "gpg-agent") }()
	const trusted, unknown = "release@lab.test", "stranger@lab.test"
	for _, signer := range []string{trusted, unknown} {
		if err := run.Program("gpg", "--homedir", work, "--batch", "--passphrase", "", "--quick-generate-key", signer, "rsa2048", "sign", "never"); err != nil {
			return err
		}
	}
	for repo := range Repos {
		signer := trusted
		if repo == site.RepoBadSig {
			signer = unknown
		}
		sign := defines("_dbpath "+work+"/db", "_gpg_path "+work, "_gpg_name "+signer, "__gpg /usr/bin/gpg")
		if err := run.Program("rpmsign", slices.Concat(sign, []string{"--addsign"}, Files(dir, repo, "*"))...); err != nil {
			return err
		}
		if err := run.Program("createrepo_c", "--no-database", filepath.Join(dir, repo)); err != nil {
			return err
		}
		if err := addUpdateinfo(filepath.Join(dir, repo), work, slices.DeleteFunc(slices.Clone(packages), func(p Package) bool { return p.Repo != repo })); err != nil {
			return err
		}
	}
	return run.Program("gpg", "--homedir", work, "--armor", "--output", filepath.Join(dir, KeyFile), "--export", trusted)
}

// Files lists the RPMs of a built repository whose names match a pattern.
func Files(dir, repo, pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, repo, pattern+".rpm"))
	return files
}

// Install puts the base repository and one release's repository into an empty root.
func Install(root, dir, repo string) error {
	rpm := []string{"--root", root, "--dbpath", "/var/lib/rpm"}
	if err := run.Program("rpm", append(rpm, "--import", filepath.Join(dir, KeyFile))...); err != nil {
		return err
	}
	return run.Program("rpm", slices.Concat(rpm, []string{"--install", "--noscripts", "--noplugins"}, Files(dir, site.RepoBase, "*"), Files(dir, repo, "*"))...)
}

func (p Package) build(work, out string) error {
	root := filepath.Join(work, "root")
	err := errors.Join(os.MkdirAll(out, 0o755), run.Tree{"root/": {}, "spec": {Text: p.spec()}}.Write(work), p.Files.Write(root))
	for path, source := range p.Programs {
		err = errors.Join(err, run.Program("install", "-D", source, root+path))
	}
	if err != nil {
		return err
	}
	cmd := exec.Command("rpmbuild", append(defines(
		"_topdir "+work, "_dbpath "+work+"/db", "_rpmdir "+out, "_buildhost build.lab.test",
		"_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
		"__os_install_post %{nil}", "debug_package %{nil}", "_build_id_links none", "_binary_payload w1.zstdio",
	), "--buildroot", root, "-bb", filepath.Join(work, "spec"))...)
	if err := run.Cmd(cmd); err != nil {
		return fmt.Errorf("building %s: %w", p.Name, err)
	}
	return nil
}

func (p Package) spec() string {
	const about = "A stand-in for tests"
	lines := []string{"Name: " + p.Name, "Version: " + p.Version, "Release: " + p.Release, "Summary: " + about, "License: none", "AutoReqProv: no"}
	lines = append(append(lines, p.Tags...), "%description", about, p.Scriptlets, "%files")
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(p.Files)), slices.Sorted(maps.Keys(p.Programs))) {
		lines = append(lines, p.Marks[path]+" "+path)
	}
	for _, path := range p.Ghosts {
		lines = append(lines, "%ghost %attr(0755,root,root) "+path)
	}
	for _, name := range p.Subpackages {
		lines = append(lines, "%package -n "+name, "Summary: "+about, "%description -n "+name, about, "%files -n "+name)
	}
	return strings.Join(lines, "\n") + "\n"
}

func defines(macros ...string) []string {
	var args []string
	for _, macro := range macros {
		args = append(args, "--define", macro)
	}
	return args
}
