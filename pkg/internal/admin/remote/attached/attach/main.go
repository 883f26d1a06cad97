// Command attach is the last step of a build for Linux: attach WHOLE SMALL.
package main

import (
	"log"
	"os"

	"rhel-upgrade/pkg/internal/admin/remote/attached"
)

func main() {
	small, err := os.ReadFile(os.Args[2])
	if err == nil {
		err = attached.Attach(os.Args[1], small)
	}
	if err != nil {
		log.Fatal(err)
	}
}
