package site

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// RealMCO names the binaries of the Machine Config Operator that take the stand-in's place. Either may be empty.
type RealMCO struct{ Daemon, Controller string }

// Resolve takes what is not given from REAL_MCD and REAL_MCC, and makes the paths absolute.
func (r RealMCO) Resolve() (RealMCO, error) {
	absolute := func(name string) (string, error) {
		if name == "" {
			return "", nil
		}
		return filepath.Abs(name)
	}
	daemon, daemonErr := absolute(cmp.Or(r.Daemon, os.Getenv("REAL_MCD")))
	controller, controllerErr := absolute(cmp.Or(r.Controller, os.Getenv("REAL_MCC")))
	return RealMCO{daemon, controller}, errors.Join(daemonErr, controllerErr)
}

func (r RealMCO) check() error {
	return errors.Join(checkProgram(r.Daemon, "machine-config-daemon"), checkProgram(r.Controller, "machine-config-controller"))
}

// checkProgram only reads the file: these programs must never run outside the lab.
func checkProgram(file, want string) error {
	if file == "" {
		return nil
	}
	info, err := buildinfo.ReadFile(file)
	if err == nil && path.Base(info.Path) != want {
		err = fmt.Errorf("it is built from %s", info.Path)
	}
	if err != nil {
		return fmt.Errorf("%s cannot serve as %s (%w); give the binary of release 4.18 for Linux on x86-64", file, want, err)
	}
	return nil
}
