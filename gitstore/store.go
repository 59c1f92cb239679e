// Package gitstore reads and writes a bare git repository in process, so that
// a kill or a power loss at any instant leaves it valid. It shares the
// repository safely with other processes, git among them.
package gitstore

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Hash names an object. The zero Hash names none.
type Hash = plumbing.Hash

// Store is a bare repository. It is safe for concurrent use.
type Store struct {
	dir string

	packsMu sync.Mutex
	packs   *filesystem.ObjectStorage
}

// Init makes an empty repository whose HEAD names the given ref.
func Init(dir, head string) (*Store, error) {
	for _, sub := range []string{"objects/pack", "objects/info", "refs/heads", "refs/tags"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return nil, err
		}
	}
	const config = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = true\n"
	store := Open(dir)
	batch := store.NewBatch()
	batch.stage(filepath.Join(dir, "config"), []byte(config), 0o600)
	batch.stage(filepath.Join(dir, "HEAD"), []byte("ref: "+head+"\n"), 0o600)
	return store, batch.Flush()
}

// Open returns the repository at dir, without touching the disk.
func Open(dir string) *Store { return &Store{dir: dir} }

// Dir is the repository's path.
func (s *Store) Dir() string { return s.dir }

// Blob returns a file's content.
func (s *Store) Blob(hash Hash) ([]byte, error) { return s.read(hash, plumbing.BlobObject) }

func (s *Store) loosePath(hash Hash) string {
	name := hash.String()
	return s.dir + "/objects/" + name[:2] + "/" + name[2:]
}

// read tries the loose object first: that spares a run the pack indexes.
func (s *Store) read(hash Hash, kind plumbing.ObjectType) ([]byte, error) {
	data, err := s.readLoose(hash, kind)
	if err == nil {
		return data, nil
	}
	data, packErr := s.readPacked(hash, kind)
	if packErr == nil {
		return data, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = packErr
	}
	return nil, fmt.Errorf("read %s %s in %s: %w", kind, hash, s.dir, err)
}

var inflaters sync.Pool

func (s *Store) readLoose(hash Hash, kind plumbing.ObjectType) ([]byte, error) {
	compressed, err := readFile(s.loosePath(hash))
	if err != nil {
		return nil, err
	}
	inflater, reused := inflaters.Get().(io.ReadCloser)
	if reused {
		err = inflater.(zlib.Resetter).Reset(bytes.NewReader(compressed), nil)
	} else {
		inflater, err = zlib.NewReader(bytes.NewReader(compressed))
	}
	if err != nil {
		return nil, err
	}
	defer inflaters.Put(inflater)
	object := bytes.NewBuffer(make([]byte, 0, len(compressed)+bytes.MinRead))
	if _, err := object.ReadFrom(inflater); err != nil {
		return nil, err
	}
	header, data, _ := bytes.Cut(object.Bytes(), []byte{0})
	if string(header) != objectHeader(kind, len(data)) {
		return nil, fmt.Errorf("its header is %.40q", header)
	}
	return data, nil
}

func objectHeader(kind plumbing.ObjectType, size int) string {
	return kind.String() + " " + strconv.Itoa(size)
}

// readPacked looks again on a miss, because a repack may have replaced the
// packs since they were listed.
func (s *Store) readPacked(hash Hash, kind plumbing.ObjectType) (data []byte, err error) {
	s.packsMu.Lock()
	defer s.packsMu.Unlock()
	for range 3 {
		if s.packs == nil {
			s.packs = filesystem.NewObjectStorageWithOptions(dotgit.New(osfs.New(s.dir)),
				cache.NewObjectLRU(8*cache.MiByte), filesystem.Options{KeepDescriptors: true})
		}
		if data, err = contentOf(s.packs.EncodedObject(kind, hash)); err == nil {
			break
		}
		_ = s.packs.Close() // read-only descriptors
		s.packs = nil
	}
	return data, err
}

func contentOf(object plumbing.EncodedObject, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	reader, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}
