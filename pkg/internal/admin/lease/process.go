package lease

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// ThisProcess describes the running program as a holder.
func ThisProcess() Holder {
	host, _ := os.Hostname()
	table := processTable()
	return Holder{
		Name:    fmt.Sprintf("%s (pid %d, started %s)", host, os.Getpid(), time.Now().UTC().Format("15:04:05.000Z")),
		Process: table + strconv.Itoa(os.Getpid()),
		Dead: func(process string) bool {
			number, local := strings.CutPrefix(process, table)
			pid, err := strconv.Atoi(number)
			return table != "" && local && err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
		},
	}
}

// processTable names the table in which our pid means something. It is empty where there is no /proc.
func processTable() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace + " "
}
