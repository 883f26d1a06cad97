package command

import "context"

// Relabel gives new files and directories the SELinux labels that the policy asks for. They start with their parent's, or the writer's choice.
func Relabel(paths ...string) {
	if Exists("restorecon") {
		_, _ = Run(context.Background(), append([]string{"restorecon"}, paths...)...) // fails where SELinux is off
	}
}
