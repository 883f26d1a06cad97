package store

import (
	"errors"
	"os"
	"strconv"
)

// Spares are files that are written ahead, so that the state can still be saved on a disk that has filled up.
// Space that was merely freed at that point could go to whatever is filling it.
const (
	spares     = 8
	spareBytes = 1 << 20
	// ReserveBytes is the room that Reserve takes.
	ReserveBytes = spares * spareBytes
)

func (s Store) sparePaths() []string {
	paths := make([]string, spares)
	for i := range paths {
		paths[i] = s.path("spare." + strconv.Itoa(i))
	}
	return paths
}

func isSpare(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == spareBytes
}

// Reserve makes the spares that are missing.
func (s Store) Reserve() error {
	err := os.MkdirAll(s.path(), 0o700)
	for _, path := range s.sparePaths() {
		if err == nil && !isSpare(path) {
			err = os.WriteFile(path, make([]byte, spareBytes), 0o600)
		}
	}
	return err
}

// Unreserve gives their room back.
func (s Store) Unreserve() (err error) {
	for _, path := range s.sparePaths() {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// saveInSpare uses one up. Most of it comes free, and so makes room for restoring the config.
func (s Store) saveInSpare(path string, data []byte, full error) error {
	for _, spare := range s.sparePaths() {
		if !isSpare(spare) {
			continue
		}
		file, err := os.OpenFile(spare, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Truncate(int64(len(data))), file.Sync(), file.Close()); err != nil {
			return err
		}
		return os.Rename(spare, path)
	}
	return full
}
