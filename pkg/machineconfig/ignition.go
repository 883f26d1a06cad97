package machineconfig

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	ignitionerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/vincent-petithory/dataurl"
)

// contentLimit bounds all of a config's files together, once inflated.
const contentLimit = 64 << 20

var spec3Versions = []string{"3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0"}

// ignition has the fields that MCD writes. Specs 2.2 and 3.x spell them alike.
type ignition struct {
	Ignition struct{ Version string }
	Storage  struct{ Files []ignitionFile }
	Systemd  struct{ Units []ignitionUnit }
}

type ignitionFile struct {
	Path        string
	Mode        *uint32
	User, Group owner
	Append      json.RawMessage // a flag in spec 2, a list in spec 3
	Contents    struct{ Source, Compression string }
}

type ignitionUnit struct {
	Name, Contents string
	Enabled, Mask  *bool
	Enable         bool // spec 2's older spelling
	Dropins        []struct{ Name, Contents string }
}

func parseIgnition(document []byte) (*Config, error) {
	var source ignition
	if err := unmarshal(document, &source); err != nil {
		return nil, err
	}
	config := &Config{spec2: source.Ignition.Version == "2.2.0"}
	if !config.spec2 && !slices.Contains(spec3Versions, source.Ignition.Version) {
		return nil, fmt.Errorf("ignition.version is %.24q; the versions read are 2.2.0 and 3.0.0 to 3.5.0", source.Ignition.Version)
	}

	// In spec 2 the last file of a path wins. In spec 3 a second one is invalid.
	last := map[string]int{}
	for i, file := range source.Storage.Files {
		last[file.Path] = i
	}
	room := int64(contentLimit)
	for i, entry := range source.Storage.Files {
		if last[entry.Path] != i {
			continue
		}
		file, err := entry.decode(room)
		if err != nil {
			return nil, fmt.Errorf("file %q: %w", entry.Path, err)
		}
		room -= int64(len(file.Contents))
		config.Files = append(config.Files, file)
	}
	for _, entry := range source.Systemd.Units {
		config.Units = append(config.Units, entry.decode())
	}
	if err := config.checkNames(); err != nil {
		return nil, err
	}
	if !config.spec2 {
		if err := validateSpec3(document); err != nil {
			return nil, err
		}
	}
	return config, nil
}

func validateSpec3(document []byte) error {
	_, report, err := v3_5.ParseCompatibleVersion(document)
	if err == nil {
		return nil
	}
	tolerated := false
	for _, entry := range report.Entries {
		// Daemons up to 4.12 allow a path to be both a file and a unit.
		if entry.Message == ignitionerrors.ErrPathConflictsSystemd.Error() {
			tolerated = true
		} else if entry.Kind.IsFatal() {
			// What follows a colon can quote the config.
			cause, _, _ := strings.Cut(entry.Message, ":")
			return fmt.Errorf("the Ignition config is invalid at %s: %s", entry.Context, cause)
		}
	}
	if tolerated {
		return nil
	}
	return errors.New("the Ignition config is invalid")
}

func (f ignitionFile) decode(room int64) (File, error) {
	file := File{Path: f.Path, Mode: defaultMode, user: f.User, group: f.Group}
	if f.Mode != nil {
		if *f.Mode > 0o7777 {
			return File{}, fmt.Errorf("mode %d is not a file mode; JSON writes 0644 as 420", *f.Mode)
		}
		file.Mode = fs.FileMode(*f.Mode)
	}
	if !slices.Contains([]string{"", "null", "false", "[]"}, strings.Join(strings.Fields(string(f.Append)), "")) {
		return File{}, errors.New("the machine-config daemon does not support append")
	}
	if f.Contents.Source == "" {
		return file, nil
	}
	if !strings.HasPrefix(f.Contents.Source, "data:") {
		return File{}, errors.New("its source is not a data: URL, the only kind that the machine-config daemon reads")
	}
	decoded, err := dataurl.DecodeString(f.Contents.Source)
	if err != nil {
		return File{}, errors.New("its data: URL is malformed")
	}
	switch f.Contents.Compression {
	case "":
		file.Contents = decoded.Data
		if int64(len(file.Contents)) > room {
			err = errTooLarge
		}
	case "gzip":
		file.gzipped = decoded.Data
		file.Contents, err = inflate(decoded.Data, room)
	default:
		err = errors.New("its compression is not gzip, the only kind that the machine-config daemon reads")
	}
	return file, err
}

var errTooLarge = fmt.Errorf("the config's files come to more than the limit of %d MiB", contentLimit>>20)

// inflate measures before it keeps anything, so that a refusal costs no memory.
func inflate(gzipped []byte, room int64) ([]byte, error) {
	copyTo := func(w io.Writer) (int64, error) {
		reader, err := gzip.NewReader(bytes.NewReader(gzipped))
		if err != nil {
			return 0, err
		}
		return io.Copy(w, io.LimitReader(reader, room+1))
	}
	size, err := copyTo(io.Discard)
	if err != nil {
		return nil, fmt.Errorf("its gzip data is damaged: %w", err)
	}
	if size > room {
		return nil, errTooLarge
	}
	contents := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = copyTo(contents)
	return contents.Bytes(), err
}

func (u ignitionUnit) decode() Unit {
	unit := Unit{Name: u.Name, Contents: []byte(u.Contents), Enabled: u.Enabled, Mask: u.Mask}
	if u.Enabled == nil && u.Enable {
		unit.Enabled = new(true)
	}
	for _, dropin := range u.Dropins {
		unit.Dropins = append(unit.Dropins, Dropin{Name: dropin.Name, Contents: []byte(dropin.Contents)})
	}
	return unit
}

// checkNames refuses names that would reach outside the place they belong in.
func (c *Config) checkNames() error {
	for _, file := range c.Files {
		if !path.IsAbs(file.Path) || path.Clean(file.Path) == "/" || slices.Contains(strings.Split(file.Path, "/"), "..") || strings.ContainsRune(file.Path, 0) {
			return fmt.Errorf(`file %q: the path must be absolute and have no ".."`, file.Path)
		}
	}
	for _, unit := range c.Units {
		if !plainName(unit.Name) {
			return fmt.Errorf("unit %q: the name must be a plain file name", unit.Name)
		}
		for _, dropin := range unit.Dropins {
			if !plainName(dropin.Name) {
				return fmt.Errorf("drop-in %q of %s: the name must be a plain file name", dropin.Name, unit.Name)
			}
		}
	}
	return nil
}

func plainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
