package audit

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

// JSON writes the document.
func (r *Report) JSON(w io.Writer) error {
	return layout.JSON(w, struct {
		SchemaVersion int `json:"schemaVersion"`
		*Report
	}{1, r})
}

// Text has a line for each node, then the details of those that are alike, and ends with the verdict.
func (r *Report) Text(w io.Writer) error {
	var screen bytes.Buffer
	fmt.Fprintf(&screen, "Change %s\nChecksum %s\n\n", layout.OneLine(nodereport.NameChange(r.Change)), r.Plan)
	rows := [][]string{{"NODE", "RESULT", "INSTALLED", "OUT OF SERVICE", "BY"}}
	var details layout.Alike
	for _, node := range r.Nodes {
		rows = append(rows, []string{node.Node, string(node.Verdict), node.When(), node.Outage(), node.By})
		details.Add(node.Node, node.details())
	}
	layout.Table(&screen, rows)
	for _, text := range details.Texts {
		fmt.Fprintf(&screen, "%s:\n%s\n", layout.OneLine(strings.Join(details.Names[text], ", ")), text)
	}
	fmt.Fprintln(&screen, r.Summary())
	_, err := screen.WriteTo(w)
	return err
}

// Summary is the verdict in one line.
func (r *Report) Summary() string {
	counts := map[Verdict]int{}
	for _, node := range r.Nodes {
		counts[node.Verdict]++
	}
	text := fmt.Sprintf("As approved: %d of %s.", counts[AsApproved], layout.CountOf(len(r.Nodes), "node"))
	text += layout.LabelIf(counts[Differs] > 0, fmt.Sprintf(" Different: %d.", counts[Differs]))
	text += layout.LabelIf(counts[Missing] > 0, fmt.Sprintf(" Missing: %d.", counts[Missing]))
	return text + layout.LabelIf(r.NotAsked != nil, " Not asked: "+layout.FirstFew(r.NotAsked)+".")
}

// When is the time of the install, by the host's own record.
func (n Node) When() string {
	switch {
	case !n.Installed.IsZero():
		return layout.Minute(n.Installed)
	case len(n.Packages) > 0:
		return "no record"
	}
	return ""
}

// Outage is how long the change has kept the node cordoned.
func (n Node) Outage() string {
	switch {
	case n.OutOfServiceSeconds > 0:
		return (time.Duration(n.OutOfServiceSeconds) * time.Second).String()
	case n.InPlace:
		return "never"
	}
	return ""
}

// Has is what the host has of the package now.
func (p Package) Has() string {
	if len(p.Installed) == 0 {
		return "not installed"
	}
	return strings.Join(p.Installed, ", ")
}

func (n Node) details() string {
	var text bytes.Buffer
	layout.Field(&text, layout.Either(n.Verdict == Missing, "Missing", "Differs"), n.Differences...)
	var packages []string
	for _, p := range n.Packages {
		packages = append(packages, p.String()+layout.Either(p.AsApproved, ": done", ": but it is "+p.Has()))
	}
	if packages == nil && n.Verdict != Missing {
		packages = []string{"no package"}
	}
	layout.Field(&text, "Approved", packages...)
	layout.Field(&text, "Waived", n.Waived...)
	nodereport.WriteOpen(&text, n.Open, n.Unknown)
	layout.Field(&text, "Warning", n.Warnings...)
	return text.String()
}
