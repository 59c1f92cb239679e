package gitstore

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	// An object this small takes a block or two either way, so it is stored
	// as it is; packing compresses it later.
	storedLimit = 8 << 10
	// Objects wait in memory up to this total, so that a step's commit does
	// its writing off the step path.
	heldLimit = 1 << 20
	// Past this many files, one sync of the file system beats one a file.
	openLimit = 64
)

// Batch gathers new objects and makes them durable together. They cannot be
// read before Flush. The first error is kept for Flush to return. A Batch is
// for one goroutine at a time.
type Batch struct {
	store     *Store
	known     map[Hash]bool
	held      []heldObject
	heldBytes int
	staged    []stagedFile
	open      []int
	err       error
}

type heldObject struct {
	hash Hash
	raw  []byte // header and content
}

// stagedFile is written under a temporary name. One with no destination stays
// there for the caller.
type stagedFile struct{ temp, dest string }

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, known: map[Hash]bool{}} }

// Blob adds a file's content.
func (b *Batch) Blob(data []byte) Hash { return b.add(plumbing.BlobObject, data) }

func (b *Batch) add(kind plumbing.ObjectType, data []byte) Hash {
	header := objectHeader(kind, len(data))
	raw := make([]byte, 0, len(header)+1+len(data))
	raw = append(append(append(raw, header...), 0), data...)
	hash := Hash(sha1.Sum(raw))
	if !b.known[hash] {
		b.known[hash] = true
		b.held = append(b.held, heldObject{hash, raw})
		if b.heldBytes += len(raw); b.heldBytes > heldLimit {
			b.stageHeld()
		}
	}
	return hash
}

// absorb takes over all that another batch has.
func (b *Batch) absorb(other *Batch) {
	b.held, b.heldBytes = slices.Concat(other.held, b.held), other.heldBytes+b.heldBytes
	b.staged, b.open, b.err = slices.Concat(other.staged, b.staged), slices.Concat(other.open, b.open), cmp.Or(other.err, b.err)
}

func (b *Batch) stageHeld() {
	for _, object := range b.held {
		if path := b.store.loosePath(object.hash); !freshen(path) {
			b.stage(path, deflate(object.raw), 0o400)
		}
	}
	b.held, b.heldBytes = nil, 0
}

// stage uses the temporary name that git does, so that git's prune clears what
// a kill leaves.
func (b *Batch) stage(dest string, data []byte, mode uint32) (temp string) {
	if b.err != nil {
		return ""
	}
	temp = b.store.dir + "/objects/tmp_obj_" + strconv.FormatUint(rand.Uint64(), 36)
	fd, err := createFile(temp, data, mode)
	if err != nil {
		b.err = err
		return ""
	}
	b.staged = append(b.staged, stagedFile{temp, dest})
	if len(b.open) < openLimit {
		b.open = append(b.open, fd)
	} else {
		closeFile(fd)
	}
	return temp
}

// Flush makes the objects durable and only then gives them their names, so an
// object that exists is whole. The batch is then empty, and can be used again.
func (b *Batch) Flush() error {
	b.stageHeld()
	if b.err == nil && len(b.staged) > 0 {
		b.err = b.install()
	}
	for _, fd := range b.open {
		closeFile(fd)
	}
	err := b.err
	if err != nil {
		for _, file := range b.staged {
			_ = os.Remove(file.temp) // some were renamed already
		}
		err = fmt.Errorf("write to %s: %w", b.store.dir, err)
	}
	*b = *b.store.NewBatch()
	return err
}

func (b *Batch) install() error {
	way := b.store.syncWay().now()
	if len(b.staged) > len(b.open) {
		way = wholeSystem
	}
	if err := way.syncFiles(b.open); err != nil {
		return err
	}
	folders := []string{b.store.dir + "/objects"}
	for _, file := range b.staged {
		if file.dest == "" {
			continue
		}
		if err := rename(file.temp, file.dest); err != nil {
			return err
		}
		folders = append(folders, filepath.Dir(file.dest))
	}
	slices.Sort(folders)
	return way.syncNames(b.open[0], slices.Compact(folders))
}

var deflaters = sync.Pool{New: func() any {
	deflater, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return deflater
}}

func deflate(raw []byte) []byte {
	if len(raw) <= storedLimit {
		// A zlib header, then one final block that is not compressed.
		out := append(make([]byte, 0, len(raw)+11), 0x78, 0x01, 0x01)
		out = binary.LittleEndian.AppendUint16(out, uint16(len(raw)))
		out = binary.LittleEndian.AppendUint16(out, ^uint16(len(raw)))
		return binary.BigEndian.AppendUint32(append(out, raw...), adler32.Checksum(raw))
	}
	deflater := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(deflater)
	var out bytes.Buffer
	deflater.Reset(&out)
	_, _ = deflater.Write(raw) // a buffer takes every write
	_ = deflater.Close()
	return out.Bytes()
}
