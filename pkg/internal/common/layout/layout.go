// Package layout has what all reports are put together from.
package layout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"
)

// JSON writes a document, indented.
func JSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// Field writes a label and its lines, with the lines under one another.
func Field(w io.Writer, label string, lines ...string) {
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

// Alike collects the names of those that have the same text, in the order in which the texts came.
type Alike struct {
	Texts []string
	Names map[string][]string
}

func (a *Alike) Add(name, text string) {
	if a.Names == nil {
		a.Names = map[string][]string{}
	}
	if a.Names[text] == nil {
		a.Texts = append(a.Texts, text)
	}
	a.Names[text] = append(a.Names[text], name)
}

func Minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func Elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// namesShown is how many are named before the rest are counted.
const namesShown = 4

// ShortVersion drops the build from "v1.31.4+abc" and "cri-o://1.31.4-9.el8".
func ShortVersion(version string) string {
	name, number, named := strings.Cut(version, "://")
	if !named {
		name, number = "", version
	}
	if i := strings.IndexAny(number, "+-"); i > 0 {
		number = number[:i]
	}
	if named {
		return name + "://" + number
	}
	return number
}

// Table puts a dash in an empty cell, so that awk finds the same columns as the eye.
func Table(screen *bytes.Buffer, rows [][]string) {
	columns := tabwriter.NewWriter(screen, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(OneLine(cell), "-")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a buffer takes everything
	screen.WriteByte('\n')
}

// Either is the first text if a condition holds, and otherwise the second.
func Either(holds bool, ifSo, ifNot string) string {
	if holds {
		return ifSo
	}
	return ifNot
}

func CountOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func FirstFew(names []string) string {
	if len(names) > namesShown {
		names = append(slices.Clone(names[:namesShown-2]), fmt.Sprintf("%s and %d more", names[namesShown-2], len(names)-namesShown+1))
	}
	return OneLine(strings.Join(names, ", "))
}

func LabelIf(show bool, label string) string {
	if show {
		return label
	}
	return ""
}

// Visible shows a control character, such as the CR that is a file's only difference, without obeying it.
func Visible(r rune) rune {
	switch {
	case r == '\t' || !unicode.IsControl(r):
		return r
	case r < ' ':
		return '\u2400' + r
	}
	return unicode.ReplacementChar
}

// Wrap breaks a text between words. A word that is longer than the width has a line of its own.
func Wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(OneLine(text)) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
