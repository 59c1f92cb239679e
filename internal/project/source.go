package project

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"lernie/gitstore"
	"lernie/internal/git"
	"lernie/internal/workspace"
)

// source is the user's repository. Only `new` and `land` write to it.
type source struct {
	workspace.Repository
	git    git.Repo
	config map[string]string
}

func openSource(ctx context.Context, dir string) (*source, error) {
	repo, found := workspace.FindRepository(dir)
	if !found || repo.Dir != dir {
		return nil, fmt.Errorf("the project is no longer at %s; give its new path in place of the workspace's", dir)
	}
	for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
		if agents := filepath.Dir(above); filepath.Base(agents) == "agents" && workspace.IsAt(filepath.Dir(agents)) {
			return nil, fmt.Errorf("%s is an agent's folder, whose git settings cannot be trusted; use the project that it came from", dir)
		}
	}
	s := &source{Repository: repo, git: git.Users(dir), config: map[string]string{}}
	listing, err := s.git.Run(ctx, "config", "-z", "--list")
	if err != nil {
		return nil, err
	}
	for _, field := range git.Fields(listing) {
		key, value, _ := strings.Cut(field, "\n")
		s.config[key] = value
	}
	if format := s.config["extensions.objectformat"]; format != "" && format != "sha1" {
		return nil, fmt.Errorf("%s names its objects with %s, and lernie works only with sha1 repositories", dir, format)
	}
	return s, nil
}

// commit returns the commit that a revision names, or zero.
func (s *source) commit(ctx context.Context, revision string) gitstore.Hash {
	name, err := s.git.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil || !plumbing.IsHash(name) {
		return gitstore.Hash{}
	}
	return plumbing.NewHash(name)
}

// HistoryRef keeps a commit of the project's in the workspace, whatever the user does.
func HistoryRef(commit gitstore.Hash) string { return "refs/project/" + commit.String() }

// fetch copies a commit and its history into the workspace, unless it is there.
func (s *source) fetch(ctx context.Context, ws *workspace.Workspace, commit gitstore.Hash) error {
	ref := HistoryRef(commit)
	if _, err := ws.Store.Ref(ref); err == nil {
		return nil
	}
	lock, err := LockTransfers(ws)
	if err != nil {
		return err
	}
	defer lock.Release()
	if _, err := ws.Store.Ref(ref); err == nil {
		return nil
	}
	ws.Store.BreakLock(ref)
	ws.Store.BreakLock("shallow")
	depth := "--update-shallow"
	if s.isPartial() {
		depth = "--depth=1" // its history would have to come from the network
	}
	// The user's configuration holds, for it says whose repositories are safe to read.
	repo := git.Users(ws.Store.Dir()).Env("GIT_DIR="+ws.Store.Dir()).
		Set("protocol.version=2", "protocol.file.allow=always", "fetch.fsckObjects=false", "fetch.writeCommitGraph=false", "fetch.prune=false")
	_, err = repo.Run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
		"--no-recurse-submodules", depth, "--", s.GitDir, commit.String()+":"+ref)
	if err != nil {
		return fmt.Errorf("copy the history of %s: %w", s.Dir, err)
	}
	return nil
}

func (s *source) isPartial() bool {
	for key := range s.config {
		if key == "extensions.partialclone" || strings.HasSuffix(key, ".promisor") {
			return true
		}
	}
	return false
}

// saveExcludes keeps the user's own ignore rules where snapshots find them.
func (s *source) saveExcludes(ws *workspace.Workspace) error {
	home := os.Getenv("HOME")
	global := cmp.Or(s.config["core.excludesfile"], filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home+"/.config"), "git/ignore"))
	if rest, found := strings.CutPrefix(global, "~/"); found {
		global = filepath.Join(home, rest)
	} else if !filepath.IsAbs(global) {
		global = filepath.Join(s.Dir, global)
	}
	var rules []byte
	for _, path := range []string{global, filepath.Join(s.CommonDir, "info/exclude")} {
		content, _ := os.ReadFile(path) // git, too, goes on without it
		rules = append(append(rules, bytes.TrimPrefix(content, []byte("\uFEFF"))...), '\n')
	}
	if saved, _ := os.ReadFile(excludesPath(ws)); bytes.Equal(saved, rules) {
		return nil
	}
	draft := fmt.Sprintf("%s.%d", excludesPath(ws), os.Getpid())
	if err := os.WriteFile(draft, rules, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, excludesPath(ws))
}
