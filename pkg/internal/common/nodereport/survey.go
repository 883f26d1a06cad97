package nodereport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Survey is the hosts' answers about their errata, turned round: each advisory once, with how each node stands.
type Survey struct {
	Advisories []Row `json:"advisories"`
	// Nodes has each one's own answer, or why there is none.
	Nodes []noderesult.Result `json:"nodes"`
}

// Row is one advisory.
type Row struct {
	ID       string     `json:"id"`
	Type     string     `json:"type"`
	Severity string     `json:"severity,omitempty"`
	CVEs     []string   `json:"cves,omitempty"`
	Title    string     `json:"title,omitempty"`
	Nodes    []Standing `json:"nodes"`
	Rating   string     `json:"-"`
}

// Standing is a node's verdict on an advisory.
type Standing struct {
	Node     string         `json:"node"`
	Status   agent.Verdict  `json:"status"`
	Packages []string       `json:"packages,omitempty"`
	Reason   string         `json:"reason,omitempty"`
	Obstacle agent.Obstacle `json:"obstacle,omitempty"`
}

// NewSurvey leaves out the nodes that an advisory does not expose, unless every node is asked for.
func NewSurvey(results []noderesult.Result, everyNode bool) *Survey {
	s := &Survey{Advisories: []Row{}, Nodes: slices.Clone(results)}
	slices.SortStableFunc(s.Nodes, func(a, b noderesult.Result) int { return strings.Compare(a.Name(), b.Name()) })
	for i, result := range s.Nodes {
		if result.Errata == nil {
			s.Nodes[i].Errata = agent.UnknownExposure(result.Problems[0].Cause)
		}
	}
	for _, a := range s.distinctAdvisories() {
		row := Row{ID: a.ID, Type: a.Type, Severity: a.Severity, CVEs: a.CVEs, Title: a.Title, Rating: a.Rating()}
		for _, result := range s.Nodes {
			if verdict := result.Errata.VerdictOn(a); everyNode || verdict.Exposes() {
				row.Nodes = append(row.Nodes, Standing{result.Name(), verdict.Status, verdict.Packages, verdict.Reason, verdict.Obstacle})
			}
		}
		s.Advisories = append(s.Advisories, row)
	}
	return s
}

// distinctAdvisories has a bare ID only if no host has an advisory that answers it.
func (s *Survey) distinctAdvisories() []agent.Advisory {
	byID := map[string]agent.Advisory{}
	for _, result := range s.Nodes {
		for _, a := range result.Errata.Advisories {
			if len(a.FixedIn) >= len(byID[a.ID].FixedIn) {
				byID[a.ID] = a
			}
		}
	}
	all := slices.SortedFunc(maps.Values(byID), agent.WorstFirst)
	return slices.DeleteFunc(slices.Clone(all), func(bare agent.Advisory) bool {
		return len(bare.FixedIn) == 0 && slices.ContainsFunc(all, func(a agent.Advisory) bool { return len(a.FixedIn) > 0 && a.Answers(bare.ID) })
	})
}

// Clear reports whether no node is exposed, or may be.
func (s *Survey) Clear() bool {
	return !slices.ContainsFunc(s.Nodes, func(result noderesult.Result) bool { return !result.Errata.Clear() })
}

// JSON writes the document.
func (s *Survey) JSON(w io.Writer) error {
	return layout.JSON(w, struct {
		SchemaVersion int `json:"schemaVersion"`
		*Survey
	}{1, s})
}

// Text ends with the verdict.
func (s *Survey) Text(w io.Writer) error {
	var screen bytes.Buffer
	for _, row := range s.Advisories {
		row.write(&screen)
	}
	var notes layout.Alike
	for _, result := range s.Nodes {
		if note := noteOn(result); note != "" {
			notes.Add(result.Name(), note)
		}
	}
	for _, note := range notes.Texts {
		fmt.Fprintf(&screen, "%s:\n%s\n", layout.OneLine(strings.Join(notes.Names[note], ", ")), note)
	}
	fmt.Fprintln(&screen, s.Verdict())
	_, err := screen.WriteTo(w)
	return err
}

func (row Row) write(screen *bytes.Buffer) {
	heading := row.ID + layout.LabelIf(row.Rating != "unknown", " "+row.Rating) + layout.LabelIf(row.CVEs != nil, " ("+layout.FirstFew(row.CVEs)+")")
	fmt.Fprintln(screen, layout.OneLine(heading))
	for _, status := range agent.Verdicts {
		var alike layout.Alike
		for _, node := range row.Nodes {
			if node.Status == status {
				alike.Add(node.Node, cmp.Or(node.Reason, layout.FirstFew(node.Packages)))
			}
		}
		for _, detail := range alike.Texts {
			line := strings.Join(alike.Names[detail], ", ") + layout.LabelIf(detail != "", ": "+detail)
			fmt.Fprintf(screen, "  %-16s%s\n", status, layout.OneLine(line))
		}
	}
	screen.WriteByte('\n')
}

func noteOn(result noderesult.Result) string {
	var note bytes.Buffer
	writeGaps(&note, result.Errata.Unknown)
	for _, p := range result.Problems {
		layout.Field(&note, "Next", p.Next)
	}
	layout.Field(&note, "Warning", result.Warnings...)
	return note.String()
}

// Verdict is the answer in one line.
func (s *Survey) Verdict() string {
	var exposed, unknown int
	for _, result := range s.Nodes {
		known := func(a agent.Advisory) bool { return a.Status == agent.Open || a.Status == agent.NeedsReboot }
		if slices.ContainsFunc(result.Errata.Advisories, known) {
			exposed++
		} else if !result.Errata.Clear() {
			unknown++
		}
	}
	of := layout.CountOf(len(s.Nodes), "node")
	switch {
	case exposed+unknown == 0:
		return "Not exposed: " + of + "."
	case unknown == 0:
		return fmt.Sprintf("Exposed: %d of %s.", exposed, of)
	case exposed == 0:
		return fmt.Sprintf("Unknown: %d of %s.", unknown, of)
	}
	return fmt.Sprintf("Exposed: %d of %s. Unknown: %d more.", exposed, of, unknown)
}
