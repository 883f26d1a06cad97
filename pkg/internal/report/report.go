// Package report writes what people and scripts read: tables, plans, progress and JSON.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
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
		fmt.Fprintf(w, "  %-11s%s\n", label, oneLine(line))
		label = ""
	}
}

func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
