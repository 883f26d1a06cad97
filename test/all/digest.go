package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// digest shows go test -json as go test would have, passes other lines on, and returns the tests that were skipped.
func digest(events io.Reader, screen io.Writer) (skipped []string) {
	said := map[string]string{}
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		var e struct {
			Action, Package, Test, Output string
			Elapsed                       float64
		}
		if json.Unmarshal(line, &e) != nil {
			e.Output = string(line)
		}
		switch name := e.Package + " " + e.Test; {
		case strings.HasPrefix(e.Output, "=== ") || e.Output == "PASS\n":
		case e.Test == "":
			fmt.Fprint(screen, e.Output)
		case e.Action == "skip":
			reason, _, _ := strings.Cut(strings.TrimSpace(said[name]), "\n")
			skipped = append(skipped, name+": "+reason)
			delete(said, name)
		case e.Action == "fail":
			fmt.Fprint(screen, said[name])
			delete(said, name)
		case e.Action == "pass":
			if e.Elapsed >= 10 { // the lab tests would show no sign of life for half an hour
				fmt.Fprintf(screen, "ok  \t%s\t%.0fs\n", e.Test, e.Elapsed)
			}
			delete(said, name)
		default:
			said[name] += e.Output
		}
		if err != nil {
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(said)) { // a panic or a time-out left these without an end
		fmt.Fprint(screen, said[name])
	}
	return skipped
}
