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

	"github.com/go-git/go-git/v5/plumbing"
)

// Hash names an object. The zero Hash names none.
type Hash = plumbing.Hash

// Store is a bare repository. It is safe for concurrent use.
type Store struct {
	dir     string
	packs   packs
	syncWay func() syncWay
	// lender has the objects that this repository lacks, if it borrows any.
	lender *Store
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
func Open(dir string) *Store {
	return &Store{dir: dir, packs: packs{dir: dir + "/objects/pack"}, syncWay: sync.OnceValue(func() syncWay { return syncWayOf(dir) })}
}

// Borrow returns the repository as one that also reads another's objects.
func (s *Store) Borrow(lender *Store) *Store {
	borrower := Open(s.dir)
	borrower.lender = lender
	return borrower
}

// Dir is the repository's path.
func (s *Store) Dir() string { return s.dir }

// Blob returns a file's content.
func (s *Store) Blob(hash Hash) ([]byte, error) { return s.read(hash, plumbing.BlobObject) }

func (s *Store) loosePath(hash Hash) string {
	name := hash.String()
	return s.dir + "/objects/" + name[:2] + "/" + name[2:]
}

// read tries the loose object first, as most of what a run reads is new.
func (s *Store) read(hash Hash, kind plumbing.ObjectType) ([]byte, error) {
	data, err := s.readLoose(hash, kind)
	if err == nil {
		return data, nil
	}
	data, packErr := s.packs.read(hash, kind)
	if packErr == nil {
		return data, nil
	}
	if s.lender != nil {
		return s.lender.read(hash, kind)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = packErr
	}
	return nil, fmt.Errorf("read %s %s in %s: %w", kind, hash, s.dir, err)
}

var inflaters sync.Pool

// inflating lends read the inflated stream.
func inflating(compressed *bytes.Reader, read func(io.Reader) error) (err error) {
	inflater, reused := inflaters.Get().(io.ReadCloser)
	if reused {
		err = inflater.(zlib.Resetter).Reset(compressed, nil)
	} else {
		inflater, err = zlib.NewReader(compressed)
	}
	if err != nil {
		return err
	}
	defer inflaters.Put(inflater)
	return read(inflater)
}

func (s *Store) readLoose(hash Hash, kind plumbing.ObjectType) ([]byte, error) {
	compressed, err := readFile(s.loosePath(hash))
	if err != nil {
		return nil, err
	}
	object := bytes.NewBuffer(make([]byte, 0, len(compressed)+bytes.MinRead))
	err = inflating(bytes.NewReader(compressed), func(inflated io.Reader) error {
		_, err := object.ReadFrom(inflated)
		return err
	})
	if err != nil {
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
