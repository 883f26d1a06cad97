package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rhel-upgrade/pkg/gate"
)

// Far above any cluster: etcd holds no object of more than 1.5 MiB, and OpenShift is tested up to 2,000 nodes.
const (
	largestFile = 1 << 30
	// What comes through a pipe takes twice its size to gather.
	largestStream    = 256 << 20
	largestObject    = 8 << 20
	largestInnerList = 64 << 20
	mostObjects      = 100_000
	deepestList      = 4
)

var (
	errObjectSize = fmt.Errorf("an object is larger than %d MiB, which no cluster holds; save it again with oc get -o yaml", largestObject>>20)
	errTooMany    = fmt.Errorf("there are more than %d objects; save only the kinds that are judged", mostObjects)
	errTruncated  = errors.New("a list ends before it says its kind, so it is truncated; save it again with oc get -o yaml")
)

// FromPath reads the YAML or JSON output of "oc get", or what Save wrote, from
// a file, from a folder such as a must-gather, or from standard input for "-".
func FromPath(name string) (*gate.Snapshot, error) {
	s := &files{store: newStore()}
	if err := s.addPath(name); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(kinds, func(k *kind) bool { return k != daemonPods && len(s.store[k]) > 0 }) {
		return nil, fmt.Errorf("%s has no nodes, pools or other objects to judge; make a snapshot with: rhel-upgrade status --save FILE", describe(name))
	}
	return s.snapshot(s.readAt), nil
}

// files is what has been read so far.
type files struct {
	store
	// readAt is known only of a saved snapshot.
	readAt  time.Time
	objects int
}

func describe(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

func (s *files) addPath(name string) error {
	if info, err := os.Stat(name); name != "-" && err == nil && info.IsDir() {
		return s.addFolder(name)
	}
	text, err := readText(name)
	if err == nil {
		err = s.addText(text)
	}
	if _, ofFile := errors.AsType[*fs.PathError](err); err != nil && !ofFile {
		return fmt.Errorf("%s: %w", describe(name), err)
	}
	return err
}

func asText(file io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(file, 64<<10), unicode.BOMOverride(transform.Nop))
}

func readText(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	text, err := readWhole(file)
	if err == nil && !strings.HasPrefix(http.DetectContentType(text), "text/") {
		return nil, errNotText
	}
	return text, err
}

// readWhole takes no more memory than a file's size, where that is known.
func readWhole(file *os.File) (text []byte, err error) {
	limit, size := int64(largestStream), int64(0)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		limit, size = largestFile, info.Size()
	}
	if limited := io.LimitReader(asText(file), limit+1); size == 0 {
		text, err = io.ReadAll(limited)
	} else if size <= limit {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(limited)
		text = buffer.Bytes()
	}
	if max(size, int64(len(text))) > limit {
		return nil, fmt.Errorf("it is larger than %d MiB; save only the kinds that are judged, or use rhel-upgrade status --save", limit>>20)
	}
	return text, err
}

var errNotText = errors.New("it is compressed, an archive or not text; unpack it first, or pipe it in, as with: zcat FILE | rhel-upgrade gate --from -")

var snapshotFile = regexp.MustCompile(`(?i)\.(ya?ml|json)(\.(gz|xz|bz2|zst))?$`)

func (s *files) addFolder(root string) error {
	window := bufio.NewReaderSize(nil, 1<<20)
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading %s: %w", root, err)
		}
		place := filepath.Join(root, name)
		if entry.IsDir() {
			// Most of a must-gather is other namespaces.
			if path.Base(path.Dir(name)) == "namespaces" && entry.Name() != operatorNamespace {
				return fs.SkipDir
			}
			return nil
		}
		ending := snapshotFile.FindStringSubmatch(name)
		if info, err := os.Stat(place); ending == nil || err != nil || !info.Mode().IsRegular() {
			return nil
		}
		if _, err := os.Stat(strings.TrimSuffix(place, ending[2])); ending[2] != "" && err == nil {
			return nil // it has been unpacked
		}
		if opaque := ending[2] != "" && !strings.EqualFold(ending[2], ".gz"); !opaque {
			if ours, err := holdsOurKinds(place, window); !ours {
				return err
			}
		}
		return s.addPath(place)
	})
}
