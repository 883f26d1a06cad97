package snapshot

import "bytes"

const byteOrderMark = "\ufeff"

// addText takes any number of documents, with or without a --- between them, as appending with >> leaves none.
func (s *files) addText(text []byte) error {
	if bytes.Count(text, []byte("\n---")) > mostObjects {
		return errTooMany
	}
	for n := 1; ; n++ {
		text = bytes.TrimLeft(text, byteOrderMark+"\r\n")
		if len(bytes.TrimSpace(text)) == 0 {
			return nil
		}
		var h header
		var err error
		if start := bytes.TrimSpace(text); start[0] == '{' || start[0] == '[' {
			h = outermostJSON(start)
			if len(h.text) > 0 {
				text, err = start[len(h.text):], s.addJSON(h)
			}
		}
		if len(h.text) == 0 {
			var document []byte
			document, text = nextYAML(text)
			err = s.addYAML(n, document)
		}
		if err != nil {
			return err
		}
	}
}
