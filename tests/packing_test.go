package tests

import (
	"crypto/sha1"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lernie/tests/mock"
)

// loosen puts objects in the one folder by which lernie judges how many are loose.
func (w *world) loosen(count int) (names []string) {
	w.t.Helper()
	for i := 0; count > 0; i++ {
		if content := fmt.Sprint(i); sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))[0] == 0x17 {
			w.write("blobs/"+content, content)
			count--
		}
	}
	return strings.Fields(w.sh("git --git-dir ws/repo.git hash-object -w blobs/*; touch ws/repo.git/objects/pack/tmp_pack_x"))
}

func (w *world) anyLoose(names []string) bool {
	for _, name := range names {
		if w.exists("ws/repo.git/objects/17/" + name[2:]) {
			return true
		}
	}
	return false
}

func (w *world) packedAndWhole(names []string) {
	w.t.Helper()
	w.noSurvivor()
	equal(w.t, "the temporary pack is there", w.exists("ws/repo.git/objects/pack/tmp_pack_x"), false)
	equal(w.t, "an object is loose", w.anyLoose(names), false)
	w.git(append([]string{"show", "--no-patch"}, names...)...)
	w.fsck()
}

func TestPackingHappensWhileTheModelThinks(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	w := newWorld(t, mock.Turns(mock.Reply{Text: "pong", After: answer}))
	names := w.loosen(24)
	run := w.start("prompt", "ws", "go")
	w.until("the packing", func() bool { return !w.anyLoose(names) })
	close(answer)
	run.exits(0)
	w.packedAndWhole(names)
}

func TestEvenAShortRunFinishesAPackingThatIsOverdue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Say("pong")))
	names := w.loosen(192)
	w.ok("prompt", "ws", "go")
	w.packedAndWhole(names)
}

func TestARunEndsWithoutWaitingForItsPacking(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	w := newWorld(t, mock.Turns(mock.Reply{Text: "pong", After: answer}))
	names := w.loosen(24)
	git, err := exec.LookPath("git")
	check(t, err)
	w.write("slow/git", fmt.Sprintf("#!/bin/bash\n[[ $* != *repack* ]] || exec sleep 300\nexec %q \"$@\"\n", git))
	check(t, os.Chmod(w.path("slow/git"), 0o755))
	w.Env = append(w.Env, "PATH="+w.path("slow")+":"+filepath.Dir(git)+":/usr/bin:/bin")
	run := w.start("prompt", "ws", "go")
	w.process("sleep 300")
	close(answer)
	equal(t, "the answer", run.exits(0).stdout, "pong\n")
	w.noSurvivor()
	equal(t, "the objects are still loose", w.anyLoose(names), true)
	w.fsck()
}
