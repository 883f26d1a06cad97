package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/yaml"

	"rhel-upgrade/pkg/gate"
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
	readAt time.Time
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
	if err != nil {
		return err
	}
	return s.addText(describe(name), text)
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
	return io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
}

// ourKinds tells a damaged file of ours, which is an error, from some other file, which is ignored.
var ourKinds = regexp.MustCompile(`kind["']?\s*:\s*["']?(ClusterVersion|ClusterOperator|MachineConfigPool|MachineConfig|Node)(List)?\b|` + appLabel + `["']?\s*:\s*["']?` + daemonApp + `|` + osImagesName + `|` + formatAPIVersion)

func (s *files) addFolder(root string) error {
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
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			return nil
		}
		if info, err := os.Stat(place); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		text, err := readText(place)
		if err != nil || !ourKinds.Match(text) {
			return err
		}
		return s.addText(place, text)
	})
}

var position = regexp.MustCompile(`\b(line|offset) \d+`)

func (s *files) addText(source string, text []byte) error {
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096)
	for n := 1; ; n++ {
		var document json.RawMessage
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			// The parser's own words can quote the input, and a MachineConfig holds secrets.
			return fmt.Errorf("%s is not valid YAML or JSON (document %d, %s); save it again with oc get -o yaml",
				source, n, cmp.Or(position.FindString(err.Error()), "perhaps cut short"))
		}
		if err := s.addDocument(document, header{}); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
}

// header is enough of an object or a list to tell what it is.
type header struct {
	APIVersion, Kind string
	FormatVersion    int
	ReadAt           time.Time
	Metadata         struct {
		Name, Namespace string
		Labels          struct {
			App string `json:"k8s-app"`
		}
	}
	Items []json.RawMessage
}

// addDocument starts from inherited, because the items of a NodeList need not say what they are.
func (s *files) addDocument(document []byte, inherited header) error {
	h := inherited
	if bytes.HasPrefix(document, []byte("[")) { // as from: jq .items
		h = header{}
		_ = json.Unmarshal(document, &h.Items) // it is a valid array
	} else {
		_ = json.Unmarshal(document, &h) // what does not fit is another kind's, or fails below
	}
	if h.APIVersion == formatAPIVersion && h.FormatVersion != formatVersion {
		return fmt.Errorf("the snapshot has format %d and this rhel-upgrade reads format %d; use the release that saved it, or a newer one", h.FormatVersion, formatVersion)
	}
	if h.APIVersion == formatAPIVersion && h.ReadAt.After(s.readAt) {
		s.readAt = h.ReadAt
	}
	for _, item := range h.Items {
		if err := s.addDocument(item, header{APIVersion: h.APIVersion, Kind: strings.TrimSuffix(h.Kind, "List")}); err != nil {
			return err
		}
	}

	// The group matters: config.openshift.io has a kind Node too.
	i := slices.IndexFunc(kinds, func(k *kind) bool {
		return k.Kind == h.Kind && (h.APIVersion == "" || h.APIVersion == k.GroupVersion().String())
	})
	if i < 0 {
		return nil
	}
	k := kinds[i]
	if k.names != nil && !slices.Contains(k.names, h.Metadata.Name) ||
		k == daemonPods && h.Metadata.Labels.App != daemonApp ||
		(k == configMaps || k == daemonPods) && cmp.Or(h.Metadata.Namespace, operatorNamespace) != operatorNamespace {
		return nil
	}
	o := k.empty()
	if err := json.Unmarshal(document, o); err != nil {
		return fmt.Errorf("%s %q is malformed: %w", k.Kind, h.Metadata.Name, err)
	}
	return s.keepNewer(k, trim(o))
}

// keepNewer allows for a must-gather, which has some objects twice, read moments apart.
func (s store) keepNewer(k *kind, o object) error {
	kept := s[k][o.GetName()]
	if kept == nil {
		s[k][o.GetName()] = o
		return nil
	}
	older, newer := kept.GetResourceVersion(), o.GetResourceVersion()
	switch order := cmp.Or(len(newer)-len(older), strings.Compare(newer, older)); {
	case order > 0:
		s[k][o.GetName()] = o
	case order == 0 && newer == "" && !equality.Semantic.DeepEqual(kept, o):
		return fmt.Errorf("%s %q appears twice, differently, and no resourceVersion says which is newer; give one snapshot at a time", k.Kind, o.GetName())
	}
	return nil
}
