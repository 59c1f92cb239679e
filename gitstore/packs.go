package gitstore

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// packs reads packed objects. As for git, a pack counts only once it has its
// index, and one that is damaged hides no other: a repack names and removes the
// two files one after the other, and may be killed in between.
type packs struct {
	dir string

	mu    sync.Mutex
	open  map[string]*packfile.Packfile // by name, without the extension
	bases cache.Object
}

// read lists the packs again on a miss, because a repack may have replaced them,
// even while they were being listed.
func (p *packs) read(hash Hash, kind plumbing.ObjectType) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	data, err := p.find(hash, kind)
	for tries := 0; err != nil && tries < 3; tries++ {
		unreadable := p.refresh()
		if data, err = p.find(hash, kind); errors.Is(err, plumbing.ErrObjectNotFound) && unreadable != nil {
			err = unreadable
		}
	}
	return data, err
}

func (p *packs) find(hash Hash, kind plumbing.ObjectType) ([]byte, error) {
	failure := plumbing.ErrObjectNotFound
	for _, pack := range p.open {
		object, err := pack.Get(hash)
		if err == nil && object.Type() == kind {
			return contentOf(object)
		}
		if err != nil && !errors.Is(err, plumbing.ErrObjectNotFound) {
			failure = err
		}
	}
	return nil, failure
}

// refresh returns why a pack that is there could not be opened.
func (p *packs) refresh() (unreadable error) {
	if p.bases == nil {
		p.bases = cache.NewObjectLRU(8 * cache.MiByte)
	}
	entries, _ := os.ReadDir(p.dir) // with no folder there are no packs
	listed := map[string]*packfile.Packfile{}
	for _, entry := range entries {
		name, isIndex := strings.CutSuffix(entry.Name(), ".idx")
		if !isIndex || strings.HasPrefix(name, ".") {
			continue
		}
		if pack := p.open[name]; pack != nil {
			listed[name] = pack
			delete(p.open, name)
		} else if pack, err := p.load(name); err == nil {
			listed[name] = pack
		} else if !errors.Is(err, os.ErrNotExist) {
			unreadable = pathError("read", filepath.Join(p.dir, entry.Name()), err)
		}
	}
	for _, gone := range p.open {
		_ = gone.Close() // it was only read
	}
	p.open = listed
	return unreadable
}

func (p *packs) load(name string) (*packfile.Packfile, error) {
	listing, err := os.Open(filepath.Join(p.dir, name+".idx"))
	if err != nil {
		return nil, err
	}
	defer listing.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(listing).Decode(index); err != nil {
		return nil, err
	}
	file, err := osfs.Default.Open(filepath.Join(p.dir, name+".pack"))
	if err != nil {
		return nil, err
	}
	// Given no file system, it never opens the pack again by a name that may be gone.
	return packfile.NewPackfileWithCache(index, nil, file, p.bases, 0), nil
}

func contentOf(object plumbing.EncodedObject) ([]byte, error) {
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}
