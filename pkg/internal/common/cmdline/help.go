package cmdline

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/layout"
)

const (
	helpColumns = 100
	// aDozen options are all shown, whatever their groups.
	aDozen = 12
)

// oftenNeeded are shown by -h although they are in a group.
var oftenNeeded = []string{"security", "ssh-user", "reason"}

// wantsShortHelp is false for the program as a whole, whose help is short as it is.
func (l *Line) wantsShortHelp() bool {
	aboutProgram := len(l.Words) == 0 && len(l.Options) == 1
	return !aboutProgram && l.Command.Action != nil && slices.ContainsFunc(l.Options, func(o Option) bool { return o.Typed == "-h" })
}

// writeShortHelp has the options that most runs need, and fits a screen.
func (l *Line) writeShortHelp(w io.Writer) {
	words := l.Words
	if words == nil {
		words = []string{l.Command.Name}
	}
	name := l.app.HelpName + " " + strings.Join(words, " ")
	fmt.Fprintf(w, "%s\n\n", strings.Join(layout.Wrap(name+" - "+l.Command.Usage, helpColumns), "\n"))
	text, examples := SplitDescription(l.Command.Description)
	fmt.Fprintln(w, strings.Join(layout.Wrap(text, helpColumns), "\n"))
	if examples != nil {
		fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.Join(examples, "\n  "))
	}

	all := l.Command.VisibleFlags()
	shown := slices.DeleteFunc(slices.Clone(all), func(flag cli.Flag) bool { return len(all) > aDozen && !mostRunsNeed(flag) })
	slices.SortFunc(shown, func(a, b cli.Flag) int { return strings.Compare(a.Names()[0], b.Names()[0]) })
	fmt.Fprintln(w, "\nOptions:")
	writeOptions(w, shown)
	if more := len(all) - len(shown); more > 0 {
		fmt.Fprintf(w, "\n%s --help shows %d more.\n", name, more)
	}
}

func mostRunsNeed(flag cli.Flag) bool {
	name := flag.Names()[0]
	return flag.(cli.CategorizableFlag).GetCategory() == "" && name != "output" || slices.Contains(oftenNeeded, name)
}

func writeOptions(w io.Writer, flags []cli.Flag) {
	width := 0
	for _, flag := range flags {
		form, _ := DescribeFlag(flag)
		width = max(width, len(form))
	}
	for _, flag := range flags {
		form, usage := DescribeFlag(flag)
		for _, line := range layout.Wrap(usage, helpColumns-width-4) {
			fmt.Fprintf(w, "  %-*s  %s\n", width, form, line)
			form = ""
		}
	}
}

// DescribeFlag gives how an option is written, and what it does.
func DescribeFlag(flag cli.Flag) (form, usage string) {
	form, usage, _ = strings.Cut(flag.String(), "\t")
	return form, usage
}

const examplesHeading = "\n\nExamples:\n\n    "

// Described is a command's description.
func Described(text string, examples ...string) string {
	return text + examplesHeading + strings.Join(examples, "\n    ")
}

// SplitDescription undoes Described.
func SplitDescription(description string) (text string, examples []string) {
	text, listed, found := strings.Cut(description, examplesHeading)
	if found {
		examples = strings.Split(listed, "\n    ")
	}
	return text, examples
}
