package gitstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sort"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"golang.org/x/sys/unix"
)

const (
	indexMagic = "\xfftOc\x00\x00\x00\x02"
	// An index has its magic and 256 counts; then for each object a hash, a CRC and
	// an offset; then any long offsets, the pack's checksum and its own.
	hashesAt  = len(indexMagic) + 256*4
	hashBytes = len(Hash{})

	// maxDeltaDepth is above git's own limit, and ends a cycle in a damaged pack.
	maxDeltaDepth = 5000
	// maxInflation is the most that deflate can expand its input.
	maxInflation = 1032
	// baseBytes bounds the objects that are kept for the deltas built on them.
	baseBytes = 4 << 20
)

var errDamagedPack = errors.New("the pack is damaged")

// pack is one pack with its index, both mapped. go-git would read and hash the
// whole index first, which makes every command slower as the history grows.
type pack struct {
	index, data []byte
	count       int

	mu       sync.Mutex
	bases    map[int]packed // by offset
	baseSize int
}

type packed struct {
	kind plumbing.ObjectType
	data []byte
}

// openPack takes the path without its extension.
func openPack(path string) (p *pack, err error) {
	p = &pack{}
	if p.index, err = p.mapFile(path + ".idx"); err != nil {
		return nil, err
	}
	if p.data, err = p.mapFile(path + ".pack"); err != nil {
		return nil, err
	}
	if len(p.index) < hashesAt+2*hashBytes || string(p.index[:len(indexMagic)]) != indexMagic || len(p.data) < hashBytes {
		return nil, errDamagedPack
	}
	p.count = p.number(hashesAt - 4)
	checksum := p.index[len(p.index)-2*hashBytes:][:hashBytes]
	if len(p.index) < hashesAt+p.count*(hashBytes+8)+2*hashBytes || !bytes.HasSuffix(p.data, checksum) {
		return nil, errDamagedPack
	}
	return p, nil
}

// mapFile maps a file for as long as the pack is in use, even if a repack removes it.
func (p *pack) mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err == nil {
		runtime.AddCleanup(p, func(mapped []byte) { _ = unix.Munmap(mapped) }, mapped)
	}
	return mapped, pathError("map", path, err)
}

func (p *pack) number(at int) int { return int(binary.BigEndian.Uint32(p.index[at:])) }

// offsetOf returns 0 for an object that is not in the pack.
func (p *pack) offsetOf(hash Hash) int {
	first, end := 0, min(p.number(len(indexMagic)+4*int(hash[0])), p.count)
	if hash[0] > 0 {
		first = min(p.number(len(indexMagic)+4*int(hash[0]-1)), end)
	}
	i, found := sort.Find(end-first, func(i int) int {
		return bytes.Compare(hash[:], p.index[hashesAt+(first+i)*hashBytes:][:hashBytes])
	})
	if !found {
		return 0
	}
	const isLong = 1 << 31
	offsetsAt := hashesAt + p.count*(hashBytes+4)
	offset := p.number(offsetsAt + 4*(first+i))
	if longAt := offsetsAt + 4*p.count + 8*(offset-isLong); offset >= isLong && longAt+8 <= len(p.index) {
		return p.number(longAt)<<32 | p.number(longAt+4)
	}
	return offset
}

// read returns an object that the caller may keep and change.
func (p *pack) read(hash Hash) (packed, error) {
	defer runtime.KeepAlive(p)
	offset := p.offsetOf(hash)
	if offset == 0 {
		return packed{}, plumbing.ErrObjectNotFound
	}
	object, err := p.resolve(offset, 0)
	if err != nil {
		return object, fmt.Errorf("%w: %w", errDamagedPack, err)
	}
	return packed{object.kind, bytes.Clone(object.data)}, nil
}

func (p *pack) resolve(offset, depth int) (packed, error) {
	p.mu.Lock()
	object, known := p.bases[offset]
	p.mu.Unlock()
	if known {
		return object, nil
	}
	if offset <= 0 || offset >= len(p.data) || depth > maxDeltaDepth {
		return object, errors.New("a delta has no base")
	}
	object, baseAt, err := p.entry(offset)
	if err == nil && object.kind.IsDelta() {
		var base packed
		if base, err = p.resolve(baseAt, depth+1); err == nil {
			object.kind = base.kind
			object.data, err = packfile.PatchDelta(base.data, object.data)
		}
	}
	if err == nil && depth > 0 {
		p.keep(offset, object)
	}
	return object, err
}

func (p *pack) keep(offset int, object packed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.baseSize += len(object.data); p.bases == nil || p.baseSize > baseBytes {
		p.bases, p.baseSize = map[int]packed{}, len(object.data)
	}
	p.bases[offset] = object
}

// entry reads what is stored at an offset, and for a delta the offset of its base.
func (p *pack) entry(offset int) (object packed, baseAt int, err error) {
	const more = 0x80
	stream := bytes.NewReader(p.data[offset+1:])
	first, size := p.data[offset], uint64(0)
	if first&more != 0 {
		size, err = binary.ReadUvarint(stream)
	}
	if err != nil || size > uint64(stream.Len())*maxInflation>>4 {
		return object, 0, errors.New("an object's size is wrong")
	}
	object = packed{plumbing.ObjectType(first >> 4 & 7), make([]byte, size<<4|uint64(first&15))}
	switch object.kind {
	case plumbing.OFSDeltaObject:
		back := -1
		for next := byte(more); next&more != 0; {
			next, _ = stream.ReadByte() // at the end of the pack, inflating fails
			back = (back+1)<<7 | int(next&^more)
		}
		baseAt = offset - back
	case plumbing.REFDeltaObject:
		var base Hash
		_, _ = stream.Read(base[:]) // likewise
		baseAt = p.offsetOf(base)
	}
	return object, baseAt, inflating(stream, func(inflated io.Reader) error {
		if _, err := io.ReadFull(inflated, object.data); err != nil {
			return err
		}
		// Only the end of the stream checks its sum.
		if n, err := inflated.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
			return errors.New("an object does not match its size or its checksum")
		}
		return nil
	})
}
