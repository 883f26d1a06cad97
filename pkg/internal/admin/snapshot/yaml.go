package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	parser "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

var (
	position = regexp.MustCompile(`\bline \d+`)
	topKey   = regexp.MustCompile(`^["']?([\w.-]+)["']?\s*:(\s|$)`)
	marker   = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	anchor   = regexp.MustCompile(`&[\w-]+\s`)
	repeated = regexp.MustCompile(`key "(apiVersion|items)" already set`)

	errRunTogether = errors.New("several outputs run into each other; put a line with --- between them, or save each in a file of its own")
)

func invalid(document int, err error) error {
	// The parser's own words can quote the input, and a MachineConfig holds secrets.
	return fmt.Errorf("it is not valid YAML or JSON (document %d, %s); save it again with oc get -o yaml", document, cmp.Or(position.FindString(err.Error()), "perhaps truncated"))
}

// nextYAML ends a document where a key of it comes again: the parser would keep the second and drop the first.
func nextYAML(text []byte) (document, rest []byte) {
	if found := marker.Find(text); found != nil {
		text = text[len(found):]
	}
	keys, end := map[string]bool{}, 0
	for line := range bytes.Lines(text) {
		if isInner(line) {
			end += len(line)
			continue
		} else if end > 0 && (marker.Match(line) || bytes.ContainsAny(line[:1], "{[") || bytes.HasPrefix(line, []byte(byteOrderMark))) {
			break
		} else if key := topKey.FindSubmatch(line[:min(len(line), 256)]); key != nil && keys[string(key[1])] {
			break
		} else if key != nil && len(keys) < mostObjects {
			keys[string(key[1])] = true
		}
		end += len(line)
	}
	return text[:end], text[end:]
}

// isInner reports whether a line can neither begin a document nor hold one of its own keys.
func isInner(line []byte) bool {
	return strings.IndexByte(" #\r\n", line[0]) >= 0 || line[0] == '-' && !bytes.HasPrefix(line, []byte("---"))
}

// addYAML takes a large list an item at a time, since parsing takes some fifty times a text's size in memory.
func (s *files) addYAML(n int, document []byte) error {
	var list []byte
	if len(document) > largestObject || len(document) > largestObject/8 && !anchor.Match(document) { // which may serve another item
		document, list = withoutItems(document)
	}
	if bytes.Count(list, itemStart(list)) > mostObjects {
		return errTooMany
	}
	converted, err := toJSON(n, document, true)
	h := parseJSON(converted, header{})
	if err == nil {
		err = s.addDocument(h, 0)
	}
	for item := range itemsOf(list) {
		if err != nil {
			break
		} else if converted, err = toJSON(n, item, anchor.Match(item)); err == nil { // a list of one
			err = s.addDocument(parseJSON(converted[1:], h.ofItem()), 1)
		}
	}
	return err
}

func toJSON(n int, document []byte, check bool) ([]byte, error) {
	if len(document) > largestObject {
		return nil, errObjectSize
	} else if check {
		if err := checkYAML(document); err != nil {
			return nil, err
		}
	}
	converted, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, invalid(n, err)
	}
	return converted, nil
}

// checkYAML finds what converting would drop in silence, or blow up. A syntax error is left to the conversion.
func checkYAML(document []byte) error {
	decoder := parser.NewDecoder(bytes.NewReader(document))
	decoder.SetStrict(true)
	var value any
	err := decoder.Decode(&value)
	switch _, parsed := errors.AsType[*parser.TypeError](err); {
	case err != nil && !parsed:
		return nil
	case expandedSize(value) > 4*largestObject:
		return errObjectSize
	case parsed && repeated.MatchString(err.Error()), !errors.Is(decoder.Decode(new(any)), io.EOF):
		return errRunTogether
	}
	return nil
}

// expandedSize counts a text once for each alias of it.
func expandedSize(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, item := range value {
			size += expandedSize(item)
		}
	case map[any]any:
		for key, item := range value {
			size += expandedSize(key) + expandedSize(item)
		}
	}
	return size
}

var itemsLine = regexp.MustCompile(`(?m)^items:[ \r]*\n *- `)

func withoutItems(document []byte) (others, list []byte) {
	found := itemsLine.FindIndex(document)
	if found == nil {
		return document, nil
	}
	start := bytes.LastIndexByte(document[:found[1]], '\n') + 1
	end := start
	for line := range bytes.Lines(document[start:]) {
		if !isInner(line) {
			break
		}
		end += len(line)
	}
	return slices.Concat(document[:found[0]], []byte("items: []\n"), document[end:]), document[start:end]
}

func itemStart(list []byte) []byte {
	return slices.Concat([]byte("\n"), list[:bytes.IndexByte(list, '-')+1])
}

func itemsOf(list []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		next := itemStart(list)
		for len(list) > 0 {
			end := cmp.Or(bytes.Index(list, next)+1, len(list))
			if !yield(list[:end]) {
				return
			}
			list = list[end:]
		}
	}
}
