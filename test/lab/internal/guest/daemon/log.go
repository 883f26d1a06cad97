package daemon

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// logf writes to the container's log, with the header of Kubernetes programs.
func logf(format string, args ...any) {
	_, file, line, _ := runtime.Caller(1)
	fmt.Fprintf(os.Stderr, "I%s %7d %s:%d] %s\n", time.Now().Format("0102 15:04:05.000000"), os.Getpid(), filepath.Base(file), line, fmt.Sprintf(format, args...))
}

// journal writes a quoted line to the host's journal as well.
func journal(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	logf("%q", text)
	logger := exec.Command("logger")
	logger.Stdin = strings.NewReader(fmt.Sprintf("machine-config-daemon[%d]: %q", os.Getpid(), text))
	if err := logger.Run(); err != nil {
		logf("logger: %v", err)
	}
}
