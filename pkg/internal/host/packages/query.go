package packages

import (
	"context"
	"strconv"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/host/command"
)

func queryInstalled(ctx context.Context, format string, operands ...string) (command.Output, error) {
	return command.Run(ctx, append([]string{"rpm", "-q", "--nodigest", "--nosignature", "--qf", format}, operands...)...)
}

// InstallTimes has, by name, when the latest build of each package was installed.
func InstallTimes(ctx context.Context) (map[string]time.Time, error) {
	output, err := queryInstalled(ctx, `%{NAME} %{INSTALLTIME}\n`, "--all")
	times := map[string]time.Time{}
	for line := range strings.Lines(output.Stdout) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		seconds, _ := strconv.ParseInt(number, 10, 64)
		if at := time.Unix(seconds, 0); at.After(times[name]) {
			times[name] = at
		}
	}
	return times, err
}

// Obsoleting names the installed packages that declare themselves the successor of another.
func Obsoleting(ctx context.Context) ([]string, error) {
	output, err := queryInstalled(ctx, `%|OBSOLETENAME?{%{NAME}\n}|`, "--all")
	return strings.Fields(output.Stdout), err
}

// Owners names the packages that have some files.
func Owners(ctx context.Context, paths ...string) (names []string, _ error) {
	if len(paths) == 0 {
		return nil, nil
	}
	output, _ := queryInstalled(ctx, `owner %{NAME}\n`, append([]string{"--file", "--"}, paths...)...) // it exits 1 if one has no owner
	for line := range strings.Lines(output.Stdout) {
		if name, owned := strings.CutPrefix(strings.TrimSpace(line), "owner "); owned {
			names = lists.Union(names, name)
		}
	}
	return names, context.Cause(ctx)
}

// FilesOf has the paths of some installed packages, by name. It leaves out what programs write by themselves.
func FilesOf(ctx context.Context, names []string) (map[string][]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	output, err := queryInstalled(ctx, `[%{=NAME} %{FILEMODES:perms} :%{FILEFLAGS:fflags} %{FILENAMES}\n]`, append([]string{"--"}, names...)...)
	files := map[string][]string{}
	for line := range strings.Lines(output.Stdout) {
		f := strings.SplitN(strings.TrimRight(line, "\n"), " ", 4)
		if len(f) == 4 && f[1][0] != 'd' && !strings.ContainsAny(f[2], "cg") { // config and ghost
			files[f[0]] = append(files[f[0]], f[3])
		}
	}
	return files, err
}

// Directories lists those that hold a file of any installed package, each with a slash at its end.
func Directories(ctx context.Context) ([]string, error) {
	output, err := queryInstalled(ctx, `[%{DIRNAMES}\n]`, "--all")
	return strings.Split(output.Stdout, "\n"), err
}
