package inuse

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/packages"
)

// Outdated has, by name, the packages whose earlier files a process still uses, or may.
func (u *Usage) Outdated(ctx context.Context) (map[string]User, error) {
	outdated := users{}
	if len(u.interpreters) == 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(u.replaced)), mayBePackaged) {
		return outdated, nil
	}
	installedAt, err := packages.InstallTimes(ctx)
	if err != nil {
		return nil, err
	}
	// rpm's times are in whole seconds.
	changedUnder := func(name string, user User) bool { return installedAt[name].Add(time.Second).After(user.Started) }
	if err := u.addHeld(ctx, outdated, changedUnder); err != nil {
		return nil, err
	}
	recent := slices.DeleteFunc(slices.Collect(maps.Keys(installedAt)), func(name string) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(u.interpreters)), func(user User) bool { return changedUnder(name, user) })
	})
	return outdated, u.addRead(ctx, outdated, recent)
}

// Programs replace files there by themselves, and some of those are a package's.
var unpackaged = regexp.MustCompile(`^/(var|run|etc|tmp|dev|proc|sys|home|root)/|^/[^/]*$`)

func mayBePackaged(path string) bool { return !unpackaged.MatchString(path) }

var (
	// A file that rpm has replaced may show the name that it had while rpm wrote it.
	rpmsSuffix    = regexp.MustCompile(`;[0-9a-f]{8}$`)
	versionInName = regexp.MustCompile(`([-.])\d[^/]*`)
)

// addHeld is for the files that are mapped or open, and gone from the disk.
func (u *Usage) addHeld(ctx context.Context, outdated users, changedUnder func(string, User) bool) error {
	for held, user := range u.replaced {
		path := rpmsSuffix.ReplaceAllString(held, "")
		if !mayBePackaged(path) {
			continue
		}
		owners, err := packages.Owners(ctx, path)
		if len(owners) == 0 && err == nil { // the new file may have another version in its name
			successors, _ := filepath.Glob(filepath.Join(u.root, versionInName.ReplaceAllString(path, "$1[0-9]*")))
			owners, err = packages.Owners(ctx, successors...)
			owners = slices.DeleteFunc(owners, func(name string) bool { return !changedUnder(name, user) })
		}
		if len(owners) == 0 && err == nil && onlyPackaged(path) {
			owners, err = heirsSince(ctx, user, changedUnder)
			user.Orphaned = true
		}
		shipped, shippedErr := packages.FilesOf(ctx, owners)
		if err := errors.Join(err, shippedErr); err != nil {
			return err
		}
		for _, name := range owners { // a cache that a package merely owns is rebuilt with no update
			if slices.Contains(shipped[name], path) || changedUnder(name, user) {
				outdated.add(name, user)
			}
		}
	}
	return nil
}

func onlyPackaged(path string) bool {
	return strings.HasPrefix(path, "/usr/") && !strings.HasPrefix(path, "/usr/local/")
}

// heirsSince may have replaced the package of a file that is gone. rpm keeps no record of which one did.
func heirsSince(ctx context.Context, user User, changedUnder func(string, User) bool) ([]string, error) {
	heirs, err := packages.Obsoleting(ctx)
	return slices.DeleteFunc(heirs, func(name string) bool { return !changedUnder(name, user) }), err
}

// addRead is for the modules and scripts of some packages that were written after an interpreter had started.
func (u *Usage) addRead(ctx context.Context, outdated users, names []string) error {
	files, err := packages.FilesOf(ctx, names)
	now := time.Now()
	for name, paths := range files {
		for _, path := range paths {
			user, used := u.interpreters[languageOf(path)]
			if !used {
				user, used = u.scripts[path]
			}
			var stat unix.Stat_t
			if !used || unix.Stat(filepath.Join(u.root, path), &stat) != nil {
				continue
			}
			// A time to come is that of a clock that was wrong, and no reboot would cure that.
			if written := time.Unix(stat.Ctim.Unix()); written.After(user.Started) && !written.After(now) {
				outdated.add(name, user)
			}
		}
	}
	return err
}
