package snapshot

import (
	"bytes"
	"encoding/json"
	"runtime/debug"
	"slices"
	"strings"
)

// outermostJSON is parseJSON for a text of any size. A decoder holds a copy of each value that it reads, so it is given a list item by item.
func outermostJSON(text []byte) header {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if text[0] == '[' {
		list := skipList(decoder, text)
		return header{Items: list, text: list}
	}
	var list []byte
	var listEnd int
	for _, _ = decoder.Token(); decoder.More(); {
		key, err := decoder.Token()
		name, _ := key.(string)
		if value := bytes.TrimLeft(text[decoder.InputOffset():], ": \t\r\n"); err == nil && strings.EqualFold(name, "items") && bytes.HasPrefix(value, []byte("[")) {
			list = skipList(decoder, text)
			if len(list) == 0 {
				return header{}
			} else if len(list) == len(value) && decoder.More() { // it has too many items to go on with
				return header{Items: list, text: text}
			}
			listEnd = int(decoder.InputOffset())
		} else if err != nil || decoder.Decode(new(items)) != nil {
			return header{}
		}
	}
	if _, err := decoder.Token(); err != nil {
		return header{}
	}
	text = text[:decoder.InputOffset()]
	if list == nil {
		return parseJSON(text, header{})
	}
	h := parseJSON(slices.Concat(text[:listEnd-len(list)], []byte("[]"), text[listEnd:]), header{})
	h.Items, h.text = list, text
	return h
}

// skipList returns the text of the list that comes next, or nil if that is not JSON. With too many items, it is all the rest.
func skipList(decoder *json.Decoder, text []byte) []byte {
	_, _ = decoder.Token()
	start := decoder.InputOffset() - 1
	for count := 0; decoder.More(); count++ {
		if count > mostObjects {
			return text[start:]
		} else if decoder.Decode(new(items)) != nil {
			return nil
		}
	}
	if _, err := decoder.Token(); err != nil {
		return nil
	}
	return text[start:decoder.InputOffset()]
}

// addJSON has garbage collected early, or as much would pile up as the text takes.
func (s *files) addJSON(h header) error {
	if len(h.text) > largestObject {
		defer debug.SetGCPercent(debug.SetGCPercent(20))
	}
	return s.addDocument(h, 0)
}
