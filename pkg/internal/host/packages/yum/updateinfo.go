package yum

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

var unpackers = map[string][]string{
	".xml": {"cat"}, ".gz": {"gzip", "-dc"}, ".bz2": {"bzip2", "-dc"}, ".xz": {"xz", "-dc"},
}

// An empty list is what a repository server publishes for packages that came without errata.
var errNoData = errors.New("it has no errata data")

// readUpdates goes through a repository's cached advisories one by one, as RHEL's take tens of megabytes.
func readUpdates(ctx context.Context, dir string, each func(*packages.Update)) error {
	file, err := updateinfoIn(dir)
	if err != nil {
		return err
	}
	unpack, known := unpackers[filepath.Ext(file)]
	if !known {
		return fmt.Errorf("its errata data is in the unknown format %s", filepath.Ext(file))
	}
	count := 0
	err = command.Stream(ctx, func(text io.Reader) error {
		for decoder := xml.NewDecoder(text); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if start, opens := token.(xml.StartElement); opens && start.Name.Local == "update" {
				var u packages.Update
				if err := decoder.DecodeElement(&u, &start); err != nil {
					return err
				}
				count++
				each(&u)
			}
		}
	}, append(unpack, file)...)
	if err != nil {
		return fmt.Errorf("its errata data cannot be read: %w", err)
	} else if count == 0 {
		return errNoData
	}
	return nil
}

func updateinfoIn(dir string) (string, error) {
	var index struct {
		Data []struct {
			Type     string `xml:"type,attr"`
			Location struct {
				Href string `xml:"href,attr"`
			} `xml:"location"`
		} `xml:"data"`
	}
	if dir == "" {
		return "", errors.New("the host has not read it yet")
	}
	text, err := os.ReadFile(filepath.Join(dir, "repomd.xml"))
	if err == nil {
		err = xml.Unmarshal(text, &index)
	}
	if err != nil {
		return "", fmt.Errorf("its cached metadata cannot be read: %w", err)
	}
	for _, data := range index.Data {
		if data.Type == "updateinfo" {
			return filepath.Join(dir, filepath.Base(data.Location.Href)), nil
		}
	}
	return "", errNoData
}
