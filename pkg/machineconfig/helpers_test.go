package machineconfig_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rhel-upgrade/pkg/machineconfig"
)

const units = "/etc/systemd/system/"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ignition(version, files, units string) string {
	return fmt.Sprintf("{ignition: {version: %s}, storage: {files: [%s]}, systemd: {units: [%s]}}", version, files, units)
}

func parse(version, files, units string) *machineconfig.Config {
	return must(machineconfig.Parse([]byte(ignition(version, files, units))))
}

func gzipped(contents []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write(contents))
	check(w.Close())
	return b.Bytes()
}

func gzipFile(path string, data []byte) string {
	return fmt.Sprintf("{path: %s, contents: {compression: gzip, source: 'data:;base64,%s'}}", path, base64.StdEncoding.EncodeToString(data))
}

// tree is a directory that stands for a machine.
type tree string

func (r tree) clear(name string) string {
	place := string(r) + name
	check(os.RemoveAll(place))
	check(os.MkdirAll(filepath.Dir(place), 0o755))
	return place
}

func (r tree) write(name, contents string, mode fs.FileMode) {
	check(os.WriteFile(r.clear(name), []byte(contents), 0o600))
	check(os.Chmod(string(r)+name, mode))
}

func (r tree) link(name, target string) { check(os.Symlink(target, r.clear(name))) }
func (r tree) read(name string) string  { return string(must(os.ReadFile(string(r) + name))) }
func (r tree) mode(name string) fs.FileMode {
	return must(os.Lstat(string(r) + name)).Mode()
}

func (r tree) has(name string) bool {
	_, err := os.Lstat(string(r) + name)
	return err == nil
}

func (r tree) verify(c *machineconfig.Config, minor int) machineconfig.Result {
	return must(machineconfig.Verify(context.Background(), c, machineconfig.Options{Root: string(r), Minor: minor}))
}

func (r tree) apply(c *machineconfig.Config, minor int) (machineconfig.Result, error) {
	return machineconfig.Apply(context.Background(), c, machineconfig.Options{Root: string(r), Minor: minor, BackupDir: "/var/backup"})
}

// fingerprint changes with any write, even of the same bytes.
func (r tree) fingerprint() (lines []string) {
	check(filepath.Walk(string(r), func(place string, info fs.FileInfo, err error) error {
		check(err)
		lines = append(lines, fmt.Sprint(place, info.Mode(), info.Size(), info.ModTime(), info.Sys().(*syscall.Stat_t).Ino))
		return nil
	}))
	return lines
}

// links lists the symbolic links under /etc/systemd/system, with their targets.
func (r tree) links() (links []string) {
	_ = filepath.Walk(string(r)+units, func(place string, _ fs.FileInfo, _ error) error {
		if target, err := os.Readlink(place); err == nil {
			links = append(links, strings.TrimPrefix(place, string(r)+units)+" "+filepath.Base(target))
		}
		return nil
	})
	slices.Sort(links)
	return links
}

// kinds puts "!" after each drift that would degrade the node.
func kinds(result machineconfig.Result) string {
	var words []string
	for _, d := range result.Drift {
		words = append(words, d.Kind+map[bool]string{true: "!"}[d.Degrades])
	}
	return strings.Join(words, " ")
}
