package machineconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"rhel-upgrade/pkg/internal/common/release"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Parse reads one MachineConfig, or one Ignition config of spec 2.2 or 3.0 to
// 3.5, in JSON or YAML. It refuses a config whose files come to more than
// 64 MiB. Its errors never quote a file's contents.
func Parse(data []byte) (*Config, error) {
	document, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	var object struct {
		Kind     string
		Ignition json.RawMessage
		Metadata struct {
			Name        string
			Annotations map[string]string
		}
		Spec struct {
			Config     json.RawMessage
			OSImageURL string
			FIPS       bool
		}
	}
	if err := unmarshal(document, &object); err != nil {
		return nil, err
	}
	switch {
	case object.Spec.Config != nil && string(object.Spec.Config) != "null":
		// Whatever its kind: MCD usually writes none, and asks for none.
	case object.Kind == "" && object.Ignition != nil:
		return parseIgnition(document)
	case object.Kind != "MachineConfig" && (object.Kind != "" || object.Metadata.Name == ""):
		return nil, errors.New("this is neither one MachineConfig nor an Ignition config; save one with: oc get machineconfig NAME -o json")
	default:
		return nil, fmt.Errorf("MachineConfig %s has no spec.config; save it whole with: oc get machineconfig NAME -o json", object.Metadata.Name)
	}
	config, err := parseIgnition(object.Spec.Config)
	if err != nil {
		return nil, fmt.Errorf("MachineConfig %s: %w", object.Metadata.Name, err)
	}
	config.Name = object.Metadata.Name
	config.Release = object.Metadata.Annotations[release.VersionAnnotation]
	config.ControllerVersion = object.Metadata.Annotations[release.ControllerAnnotation]
	config.OSImageURL, config.FIPS = object.Spec.OSImageURL, object.Spec.FIPS
	return config, nil
}

// ParseCurrent reads the file at CurrentConfigPath. Like MCD, it looks no
// further than the end of the first JSON value.
func ParseCurrent(data []byte) (*Config, error) {
	var first json.RawMessage
	if json.NewDecoder(bytes.NewReader(data)).Decode(&first) == nil {
		data = first
	}
	return Parse(data)
}

var position = regexp.MustCompile(`\b(line|offset) \d+`)

func toJSON(data []byte) (json.RawMessage, error) {
	decoder := yaml.NewYAMLOrJSONDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)), 4096)
	var found json.RawMessage
	for {
		var document json.RawMessage
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, errors.New("the config is empty")
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			// The parser's own words can quote the input.
			if where := position.FindString(err.Error()); where != "" {
				return nil, fmt.Errorf("the config is not valid JSON or YAML at %s", where)
			}
			return nil, errors.New("the config is not valid JSON or YAML; it may be truncated")
		case len(document) == 0 || string(document) == "null":
		case found != nil:
			return nil, errors.New("the config holds more than one document; give one rendered MachineConfig")
		default:
			found = document
		}
	}
}

// unmarshal names the field at fault and not its value.
func unmarshal(document []byte, into any) error {
	err := json.Unmarshal(document, into)
	if err == nil {
		return nil
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Errorf("the config's field %s has the wrong type", mismatch.Field)
	}
	return errors.New("the config is not a JSON or YAML object")
}
