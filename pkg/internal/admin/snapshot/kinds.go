package snapshot

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	kindField = regexp.MustCompile(`kind["']?\s*:\s*["']?(\w+)`)
	// Where objects name others. What follows such a key is no object of the file's own.
	referenceKey = regexp.MustCompile(`(involvedObject|regarding|related|ownerReferences|[a-z]Refs?|names|source|subjects)["']?\s*:`)
	// Of these kinds only some objects are judged.
	marks = map[*kind]string{configMaps: osImagesName, daemonPods: daemonApp}
)

const (
	// A reference has at most an apiVersion and a few flags before its kind.
	referenceLength = 300
	overlap         = 4 * referenceLength
)

// holdsOurKinds tells a file that has to be read whole from one that is ignored. It cannot parse, as the file may be damaged or of any size.
func holdsOurKinds(name string, window *bufio.Reader) (bool, error) {
	file, err := os.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if unpacked, err := gzip.NewReader(file); err == nil {
		window.Reset(asText(unpacked))
	} else {
		window.Reset(asText(io.NewSectionReader(file, 0, math.MaxInt64)))
	}
	named, marked := map[string]bool{}, map[*kind]bool{}
	for from := 0; ; from = overlap / 2 {
		text, err := window.Peek(window.Size())
		noteKinds(text, from, named)
		for _, k := range kinds {
			marked[k] = marked[k] || bytes.Contains(text, []byte(marks[k]))
			if marked[k] && named[k.Kind] {
				return true, nil
			}
		}
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return false, err
		} else if saved := bytes.Contains(text, []byte(formatAPIVersion)); saved || err != nil {
			return saved, nil
		}
		_, _ = window.Discard(len(text) - overlap) // it has just shown as much
	}
}

// noteKinds adds those of the judged kinds that objects in text[from:] say they are.
func noteKinds(text []byte, from int, named map[string]bool) {
	for _, match := range kindField.FindAllSubmatchIndex(text[from:], -1) {
		at, name := from+match[0], strings.TrimSuffix(string(text[from+match[2]:from+match[3]]), "List")
		if !named[name] && slices.ContainsFunc(kinds, func(k *kind) bool { return k.Kind == name }) {
			named[name] = !isReference(text[max(0, at-referenceLength):at])
		}
	}
}

// isReference reports whether the text before a kind ends inside a reference.
func isReference(before []byte) bool {
	keys := referenceKey.FindAllIndex(before, -1)
	if keys == nil {
		return false
	}
	key := keys[len(keys)-1]
	if value := bytes.TrimSpace(before[key[1]:]); bytes.IndexAny(value, "{[") == 0 {
		count := func(bracket string) int { return bytes.Count(value, []byte(bracket)) }
		return count("{")+count("[") > count("}")+count("]")
	}
	column := func(offset int) int { return offset - bytes.LastIndexByte(before[:offset], '\n') }
	return bytes.Contains(before[key[1]:], []byte("\n")) && column(len(before)) > column(key[0])
}
