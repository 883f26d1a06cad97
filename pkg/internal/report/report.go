// Package report writes what people and scripts read: tables, plans, progress and JSON.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// JSON writes a document, indented.
func JSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// field writes a label and its lines, with the lines under one another.
func field(w io.Writer, label string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(w, "  %-11s%s\n", label, OneLine(line))
		label = ""
	}
}

// OneLine keeps text from the cluster, a host or an option from moving the terminal's cursor, or turning the line round.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Bidi_Control)
	}), " ")
}

// alike collects the names of those that have the same text, in the order in which the texts came.
type alike struct {
	texts []string
	names map[string][]string
}

func (a *alike) add(name, text string) {
	if a.names == nil {
		a.names = map[string][]string{}
	}
	if a.names[text] == nil {
		a.texts = append(a.texts, text)
	}
	a.names[text] = append(a.names[text], name)
}

func minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
