// Package run has the lab's small helpers for programs, files and waiting.
package run

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Cmd runs a command to its end; the error has the last of its output.
func Cmd(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, Tail(string(out), 25))
	}
	return nil
}

// Program runs a program with arguments.
func Program(name string, args ...string) error { return Cmd(exec.Command(name, args...)) }

// Input runs a program with the given lines as its standard input.
func Input(lines []string, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return Cmd(cmd)
}

// Tail is the last n lines of a text.
func Tail(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// Steps calls each function in turn, up to the first that fails.
func Steps(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Until calls check until it succeeds. If ctx ends first, the error is the last that check gave.
func Until(ctx context.Context, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// File is the content of a file, or the target of a symbolic link.
type File struct {
	Text string
	Mode fs.FileMode // 0 is 0644
	Link string
}

// Tree is a set of files by path. A path that ends in a slash is a directory.
type Tree map[string]File

// Write creates the tree under root, replacing files that are there.
func (t Tree) Write(root string) error {
	for name, file := range t {
		path := root + "/" + name
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if strings.HasSuffix(name, "/") {
			continue
		}
		_ = os.Remove(path)
		var err error
		switch {
		case file.Link != "":
			err = os.Symlink(file.Link, path)
		case file.Mode == 0:
			err = os.WriteFile(path, []byte(file.Text), 0o644)
		default:
			err = os.WriteFile(path, []byte(file.Text), file.Mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Script is an executable shell script.
func Script(body string) File { return File{Text: "#!/bin/sh\n" + body + "\n", Mode: 0o755} }
