// Package attached keeps the host side's small program at the end of the whole one, as a zip archive that running it passes over.
// Embedding would hide it from a program of another architecture, which has only the file to go by.
package attached

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
)

// The entry is in gzip's format, which every host can unpack.
const entry = "rhel-upgrade-host.gz"

// Attach adds the small program to the whole one.
func Attach(whole string, small []byte) error {
	file, err := os.OpenFile(whole, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	stored, err := archive.CreateHeader(&zip.FileHeader{Name: entry, Method: zip.Store})
	if err == nil {
		packer := gzip.NewWriter(stored)
		_, err = packer.Write(small)
		err = errors.Join(err, packer.Close())
	}
	return errors.Join(err, archive.Close(), file.Close())
}

// Packed returns the small program in gzip's format, or nil if the file has none.
func Packed(whole string) ([]byte, error) {
	archive, err := zip.OpenReader(whole)
	if errors.Is(err, zip.ErrFormat) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer archive.Close()
	packed, err := archive.Open(entry)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return io.ReadAll(packed)
}
