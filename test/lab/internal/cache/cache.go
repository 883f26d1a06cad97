// Package cache builds, once, everything that labs share.
package cache

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"rhel-upgrade/test/lab/internal/rpms"
	"rhel-upgrade/test/lab/internal/site"
)

// Cache says where the built parts are.
type Cache struct {
	Bin      string // the control plane and oc
	CRDs     string
	Repos    string
	Registry string // docker-registry's storage
	Images   site.Images
	// Layers are the read-only layers of a node's disk, top first, by the release of its RPMs.
	Layers map[string][]string
}

// store is a directory of parts, each named for a hash of what it is made from.
type store struct {
	dir      string
	progress io.Writer
}

// open locks the store, and installs those of some Debian tools that this machine lacks.
func open(progress io.Writer, tools map[string]string) (_ store, unlock func() error, err error) {
	home, err := os.UserCacheDir()
	if err != nil {
		return store{}, nil, err
	}
	s := store{filepath.Join(home, "rhel-upgrade-lab"), progress}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return s, nil, err
	}
	lock, err := os.Create(filepath.Join(s.dir, "lock"))
	if err != nil {
		return s, nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err == nil {
		interrupted, _ := filepath.Glob(filepath.Join(s.dir, "partial-*"))
		for _, dir := range interrupted {
			_ = os.RemoveAll(dir)
		}
		err = s.installDebianTools(tools)
	}
	if err != nil {
		return s, nil, errors.Join(err, lock.Close())
	}
	return s, lock.Close, nil
}

// Prepare checks this machine and builds the parts that are missing.
// realDaemon, unless empty, goes into the daemon's image in place of the stand-in.
func Prepare(progress io.Writer, realDaemon string) (*Cache, error) {
	if err := CheckMachine(); err != nil {
		return nil, err
	}
	s, unlock, err := open(progress, debianTools)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unlock() }()

	c := &Cache{Layers: map[string][]string{}}
	var base, images string
	var group errgroup.Group
	group.Go(func() (err error) { base, err = s.debianBase("debian"); return })
	group.Go(func() (err error) { c.CRDs, err = s.crds(); return })
	group.Go(func() (err error) { images, err = s.packagesAndImages(c, realDaemon); return })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for version, repo := range map[string]string{site.Old.Version: site.Repo417, site.New.Version: site.Repo418} {
		layer, err := s.hostLayer(c.Repos, repo)
		if err != nil {
			return nil, err
		}
		c.Layers[version] = []string{filepath.Join(images, "layer"), layer, base}
	}
	return c, nil
}

// catalog fetches and builds the programs that the RPMs carry.
func (s store) catalog() (_ []rpms.Package, err error) {
	programs := rpms.Programs{Kubelet: map[string]string{}, CRIO: map[string]string{}}
	for _, release := range []site.Release{site.Old, site.New, site.Patch, rpms.Next} {
		dir, err := s.conda([]string{"kubernetes-node=" + release.Kubernetes}, "kubelet")
		if err != nil {
			return nil, err
		}
		programs.Kubelet[release.Kubernetes] = filepath.Join(dir, "kubelet")
		if programs.CRIO[release.CRIO], err = s.guestProgram("crio", release.CRIO); err != nil {
			return nil, err
		}
	}
	programs.Crictl, err = s.crictl()
	return rpms.Catalog(programs), err
}

func (s store) repos(catalog []rpms.Package) (string, error) {
	return s.part("repos", catalog, func(dir string) error { return rpms.Build(dir, catalog) })
}

func (s store) packagesAndImages(c *Cache, realDaemon string) (images string, err error) {
	if c.Bin, err = s.conda([]string{"kubernetes-server=" + site.New.Kubernetes, "openshift-cli=4.20.2"},
		"kube-apiserver", "kube-controller-manager", "kube-scheduler", "oc"); err != nil {
		return "", err
	}
	catalog, err := s.catalog()
	if err != nil {
		return "", err
	}
	if c.Repos, err = s.repos(catalog); err != nil {
		return "", err
	}
	images, c.Images, err = s.images(realDaemon)
	c.Registry = filepath.Join(images, "registry")
	return images, err
}

// format is part of every key. Raise it when a part is built differently from the same inputs.
const format = 1

// part returns the directory built from inputs, calling build on an empty one if there is none yet.
// A part made from another has that one's path among its inputs.
func (s store) part(name string, inputs any, build func(dir string) error) (string, error) {
	key, err := json.Marshal([]any{format, inputs})
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(key)
	dir := filepath.Join(s.dir, fmt.Sprintf("%s-%x", name, sum[:6]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintf(s.progress, "lab: building %s\n", filepath.Base(dir))
	started := time.Now()
	// A fresh name, since the programs of an interrupted build may still be writing to theirs.
	partial, err := os.MkdirTemp(s.dir, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := os.Chmod(partial, 0o755); err != nil {
		return "", err
	}
	if err := build(partial); err != nil {
		return "", fmt.Errorf("building the lab's %s: %w", name, err)
	}
	fmt.Fprintf(s.progress, "lab: built %s in %s\n", filepath.Base(dir), time.Since(started).Round(time.Second))
	return dir, os.Rename(partial, dir)
}
