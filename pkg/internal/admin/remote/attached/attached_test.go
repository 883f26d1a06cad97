package attached

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestTheSmallProgramComesBackAndLeavesTheWholeOneBe(t *testing.T) {
	whole, program := filepath.Join(t.TempDir(), "program"), bytes.Repeat([]byte("code"), 100)
	if err := os.WriteFile(whole, program, 0o600); err != nil {
		t.Fatal(err)
	}
	if packed, err := Packed(whole); packed != nil || err != nil {
		t.Fatalf("a plain build has %q, %v", packed, err)
	}
	if err := Attach(whole, []byte("small")); err != nil {
		t.Fatal(err)
	}
	packed, _ := Packed(whole)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	small, _ := io.ReadAll(reader)
	if after, _ := os.ReadFile(whole); string(small) != "small" || !bytes.HasPrefix(after, program) {
		t.Errorf("got %q from %q", small, after)
	}
}
