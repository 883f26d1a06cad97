package resolve

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// Fetch downloads some packages into a directory, and describes their files.
func (t *Transaction) Fetch(ctx context.Context, request packages.Request, wanted packages.List, origins map[packages.Package]packages.Origin, dir string) (files store.Files, err error) {
	if err = os.MkdirAll(dir, 0o700); err == nil && !t.Online {
		err = t.open(ctx, packages.Source{})
	}
	if err == nil {
		err = t.explain(ctx, t.session.Download(ctx, request, dir))
	}
	var described packages.List
	paths, _ := filepath.Glob(filepath.Join(dir, "*.rpm"))
	if err == nil && len(paths) > 0 {
		described, err = packages.Describe(ctx, paths)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range wanted {
		i := slices.Index(described, p)
		if i < 0 {
			return nil, problem.New("the repositories changed after the plan was made: the download did not bring %s %s", p.Name, p.Version).Then("run this again")
		}
		sum, err := store.Checksum(paths[i])
		if err != nil {
			return nil, err
		}
		files = append(files, store.File{Path: paths[i], SHA256: sum, Name: p.Name, Arch: p.Arch, Version: p.Version, Repo: origins[p].Repo})
	}
	return files, nil
}

// FetchOwn downloads builds that the host has installed.
func (t *Transaction) FetchOwn(ctx context.Context, wanted packages.List, dir string) (store.Files, error) {
	if err := t.open(ctx, packages.Source{}); err != nil {
		return nil, err
	}
	origins, err := t.FindOffered(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return t.Fetch(ctx, packages.Request{Install: wanted.Specs()}, wanted, origins, dir)
}

// FindOffered fails unless the repositories have all of some builds.
func (t *Transaction) FindOffered(ctx context.Context, wanted packages.List) (map[packages.Package]packages.Origin, error) {
	origins, err := t.session.Offered(ctx, wanted)
	gone := wanted.Where(func(p packages.Package) bool { return origins[p].Repo == "" })
	if err == nil && len(gone) > 0 {
		err = problem.New("no enabled repository still offers %s", gone.Brief()).Then("name one that does with --enable-repo")
	}
	return origins, err
}

// CheckSignatures has dnf check those of some files.
func (t *Transaction) CheckSignatures(ctx context.Context, files store.Files) error {
	if err := t.open(ctx, files.Source()); err != nil {
		return err
	}
	return t.session.CheckSignatures(ctx)
}

// TestPlanned has dnf check the signatures and rpm try the transaction, which has to be the planned one.
func (t *Transaction) TestPlanned(ctx context.Context, planned []hoststate.Change, files store.Files) (packages.Move, error) {
	if len(planned) == 0 {
		return packages.Standstill(t.Installed), nil
	}
	if err := t.open(ctx, files.Source()); err != nil {
		return packages.Move{}, err
	}
	tested, err := t.session.Test(ctx, packages.Exactly(planned))
	if err != nil {
		return packages.Move{}, t.explain(ctx, err)
	}
	if extra, lacking := differences(tested.Move, planned); extra != nil || lacking != nil {
		return tested.Move, problem.New("the host has changed after the plan was made: the transaction differs in %s", strings.Join(slices.Concat(extra, lacking), ", ")).
			Then("run this again")
	}
	tested.Origins = packages.OriginsOf(planned)
	return tested.Move, t.checkHeldErasures(ctx, tested.Move)
}
