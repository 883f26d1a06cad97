package nodereport

import (
	"regexp"
	"strings"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// eachNode stands for a node's own name, in a text that several share.
const eachNode = "NODE"

// sharedText is said once for all the nodes that it holds for.
type sharedText struct {
	names []string
	text  string
}

func (s sharedText) String() string {
	return strings.Join(s.names, ", ") + ":" + layout.LabelIf(!strings.HasPrefix(s.text, "\n"), " ") + s.text
}

// shared puts together the nodes whose texts differ in nothing but their own names. It leaves out those that have none.
func shared(results []noderesult.Result, describe func(noderesult.Result) string) (texts []sharedText) {
	var alike layout.Alike
	own := map[string]string{}
	for _, result := range results {
		if text := describe(result); text != "" {
			own[result.Name()] = text
			alike.Add(result.Name(), withoutName(text, result.Name()))
		}
	}
	for _, text := range alike.Texts {
		names := alike.Names[text]
		if len(names) == 1 {
			text = own[names[0]]
		}
		texts = append(texts, sharedText{names, text})
	}
	return texts
}

var nameLike = regexp.MustCompile(`[\w-]+(\.[\w-]+)*`)

func withoutName(text, name string) string {
	return nameLike.ReplaceAllStringFunc(text, func(word string) string { return layout.Either(word == name, eachNode, word) })
}
