package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
)

// shownCommand is one on a line of its own, up to a comment or a redirection.
var shownCommand = regexp.MustCompile(`(?m)^(?:sudo )?rhel-upgrade ([^#>\n]*)`)

func TestTheManualsCommandsHaveOnlyOptionsThatExist(t *testing.T) {
	pages, _ := filepath.Glob("../../../../docs/*.md")
	checked := 0
	for _, page := range append(pages, "../../../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range strings.Split(string(text), "```sh\n")[1:] {
			script, _, _ := strings.Cut(block, "```")
			for _, found := range shownCommand.FindAllStringSubmatch(script, -1) {
				words, err := shellquote.Split(found[1])
				if code, _, stderr := execute(append(words, "--help")...); (code != 0 || err != nil) && words[0] != "--version" {
					t.Errorf("%s: %s: %v %s", filepath.Base(page), found[0], err, stderr)
				}
				checked++
			}
		}
	}
	if checked < 40 {
		t.Errorf("only %d commands were found", checked)
	}
}
