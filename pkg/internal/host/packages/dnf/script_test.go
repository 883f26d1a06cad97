package dnf

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheScriptIsInTheGrammarOfRHEL8sPython(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip(err)
	}
	parse := exec.Command(python, "-c", "import ast, sys; ast.parse(sys.stdin.read(), feature_version=(3, 6))")
	parse.Stdin = strings.NewReader(source)
	if said, err := parse.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
}
