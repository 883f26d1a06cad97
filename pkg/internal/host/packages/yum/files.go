package yum

import (
	"context"
	"slices"

	"rhel-upgrade/pkg/internal/host/packages"
)

// Offered can only ask after the host's own builds, which is by reinstalling them.
func (s *session) Offered(ctx context.Context, wanted packages.List) (map[packages.Package]packages.Origin, error) {
	rows, err := s.table(ctx, []string{"--assumeno", "--disableexcludes=all"}, packages.Command{Verb: "reinstall", Operands: wanted.Specs()})
	return moveOf(rows, s.Installed).Origins, err
}

func (s *session) Download(ctx context.Context, request packages.Request, dir string) error {
	// What is to be fetched has been decided, holds and all.
	flags := []string{"--assumeyes", "--downloadonly", "--downloaddir=" + dir, "--disableexcludes=all"}
	fetch := packages.Command{Verb: "install", Operands: request.Install}
	if slices.Contains(s.Installed.Specs(), request.Install[0]) {
		fetch.Verb = "reinstall"
	}
	_, err := s.table(ctx, flags, fetch, packages.Command{Verb: "remove", Operands: request.Remove})
	return err
}

// CheckSignatures is for files of the host's own builds. yum checks a signature only as part of a transaction.
func (s *session) CheckSignatures(ctx context.Context) error {
	reinstall := packages.Command{Verb: "reinstall"}
	for _, file := range s.source.Files {
		reinstall.Operands = append(reinstall.Operands, file.Path)
	}
	_, err := s.table(ctx, []string{"--assumeyes", "--setopt=tsflags=test"}, reinstall)
	return err
}
