package gitstore

import (
	"bytes"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

// Whatever a pack holds, an entry is an error or a whole object, and reads the
// same once its bases are remembered.
func FuzzPackEntries(f *testing.F) {
	blob := append([]byte("P\x32"), deflate([]byte("ab"))...)
	delta := append([]byte{0x64, byte(len(blob) - 1)}, deflate([]byte("\x02\x01\x90\x01"))...)
	f.Add(blob, uint16(1))
	f.Add(append(bytes.Clone(blob), delta...), uint16(len(blob)))
	f.Fuzz(func(t *testing.T, data []byte, offset uint16) {
		p := &pack{index: make([]byte, hashesAt+2*hashBytes), data: data}
		first, err := p.resolve(int(offset), 0)
		if err != nil {
			return
		}
		if first.kind == plumbing.OFSDeltaObject || first.kind == plumbing.REFDeltaObject {
			t.Fatal("a delta was given as an object")
		}
		if again, err := p.resolve(int(offset), 0); err != nil || !bytes.Equal(again.data, first.data) {
			t.Fatalf("%q, and then %q, %v", first.data, again.data, err)
		}
	})
}
