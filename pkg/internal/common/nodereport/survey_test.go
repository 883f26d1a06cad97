package nodereport

import (
	"bytes"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

func exposed(node string, gaps []agent.Gap, advisories ...agent.Advisory) noderesult.Result {
	return noderesult.Result{Node: node, Errata: &agent.Exposure{Advisories: advisories, Unknown: gaps}}
}

func TestANodeThatCannotTellIsNeverShownAsClear(t *testing.T) {
	ofKubelet := agent.Advisory{ID: "A", Type: "security", Status: agent.Open, CVEs: []string{"CVE-1"}, FixedIn: []agent.Build{{Part: agent.NodePackages}}}
	survey := NewSurvey([]noderesult.Result{
		exposed("a", nil, ofKubelet),
		exposed("b", []agent.Gap{{Part: agent.NodePackages}}),
		exposed("c", []agent.Gap{{Repo: "vendor"}}, agent.Advisory{ID: "CVE-1", Status: agent.NotApplicable}),
		exposed("d", nil, agent.Advisory{ID: "CVE-1", Status: agent.Unknown}),
		{Node: "e", Problems: []*problem.Problem{problem.New("cannot reach it")}},
	}, true)
	var got []string
	for _, row := range survey.Advisories {
		for _, n := range row.Nodes {
			got = append(got, row.ID+":"+n.Node+":"+string(n.Status))
		}
	}
	if want := "A:a:open A:b:unknown A:c:not-applicable A:d:unknown A:e:unknown"; strings.Join(got, " ") != want || survey.Clear() {
		t.Error(got)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	hostile := agent.Advisory{ID: "=1+1", Severity: "\t@SUM(A1)", Status: agent.Open, Packages: []string{"-2"}, Reason: "a;+3"}
	var text bytes.Buffer
	if err := NewSurvey([]noderesult.Result{exposed("n", nil, hostile)}, false).CSV(&text); err != nil {
		t.Fatal(err)
	}
	if want := "n,,'=1+1,,'@SUM(A1),,open,'-2,a;'+3\n"; !strings.HasSuffix(text.String(), want) {
		t.Error(text.String())
	}
}
