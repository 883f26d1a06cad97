package packages

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
)

// Replaceable lists the files of installed packages that an upgrade of them may write over.
func Replaceable(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	output, err := command.Run(ctx, append([]string{"rpm", "-q", "--qf", `[%{FILEFLAGS:fflags} %{FILENAMES}\n]`, "--"}, names...)...)
	var paths []string
	for line := range strings.Lines(output.Stdout) {
		// n is %config(noreplace) and g is %ghost.
		if flags, path, ok := strings.Cut(strings.TrimRight(line, "\n"), " "); ok && !strings.ContainsAny(flags, "ng") {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Describe says which package each RPM file holds, in order.
func Describe(ctx context.Context, files []string) (List, error) {
	output, err := command.Run(ctx, append([]string{"rpm", "-qp", "--nosignature", "--qf", QueryFormat}, files...)...)
	list := ParseList(output.Stdout)
	if err == nil && len(list) != len(files) {
		err = fmt.Errorf("rpm described %d of %d files", len(list), len(files))
	}
	return list, err
}

// Contents lists the paths that RPM files hold.
func Contents(ctx context.Context, files []string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	output, err := command.Run(ctx, append([]string{"rpm", "-qpl", "--nosignature"}, files...)...)
	return strings.Split(output.Stdout, "\n"), err
}

// Growth is how much more room some RPM files take, unpacked, than the installed packages that they replace.
func Growth(ctx context.Context, files []string, replaced List) (growth int64, _ error) {
	for sign, argv := range map[int64][]string{1: append([]string{"-qp"}, files...), -1: append([]string{"-q"}, replaced.ForRPM()...)} {
		if len(argv) == 1 {
			continue
		}
		output, err := command.Run(ctx, append([]string{"rpm", "--nosignature", "--qf", `%{LONGSIZE}\n`}, argv...)...)
		if err != nil {
			return 0, err
		}
		for field := range strings.FieldsSeq(output.Stdout) {
			size, _ := strconv.ParseInt(field, 10, 64)
			growth += sign * size
		}
	}
	return max(growth, 0), nil
}

// A file with no mark is neither configuration nor documentation. S, 5 and L are its size, digest and link.
var damage = regexp.MustCompile(`(?m)^(?:missing|S.{8}|..5.{6}|.{4}L.{4}) +(/.*)$|^(Unsatisfied dependencies for .*):$`)

// Damage lists the programs and data of some installed packages that are not as packaged, and the packages that lack another.
func Damage(ctx context.Context, list List) (found []string, _ error) {
	if len(list) == 0 {
		return nil, nil
	}
	output, err := command.Run(ctx, append([]string{"rpm", "--verify", "--noscripts", "--"}, list.ForRPM()...)...)
	if err != nil && (output.Stdout == "" || ctx.Err() != nil) { // any difference is an exit status of 1
		return nil, err
	}
	for _, match := range damage.FindAllStringSubmatch(output.Stdout, -1) {
		found = append(found, match[1]+match[2])
	}
	return found, nil
}
