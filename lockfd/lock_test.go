package lockfd_test

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"testing"

	"lernie/lockfd"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheLockExcludesUntilItIsReleased(t *testing.T) {
	dir := t.TempDir()
	lock := must(lockfd.Take(dir))
	_, takeErr := lockfd.Take(dir)
	_, shareErr := lockfd.Share(dir)
	if !errors.Is(takeErr, lockfd.ErrHeld) || !errors.Is(shareErr, lockfd.ErrHeld) || must(lockfd.Holder(dir)) != os.Getpid() {
		t.Fatalf("under the lock, Take gave %v and Share %v", takeErr, shareErr)
	}
	go lock.Release()
	shared := must(lockfd.AwaitShare(dir))
	defer shared.Release()
	if lockfd.Held(dir) || must(lockfd.Holder(dir)) != 0 {
		t.Fatal("one who only looks passes for an executor")
	}
	if _, err := lockfd.Take(dir + "/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a missing folder gave %v", err)
	}
}

func TestALookNeverCostsAnExecutorItsStart(t *testing.T) {
	dir, done := t.TempDir(), make(chan struct{})
	var lookers sync.WaitGroup
	defer lookers.Wait()
	defer close(done)
	lookers.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				lockfd.Held(dir)
			}
		}
	})
	for i := range 500 {
		lock, err := lockfd.Take(dir)
		if err != nil {
			t.Fatalf("start %d: %v", i, err)
		}
		lock.Release()
	}
}

// holdVariable makes the test binary hold the lock that it names.
const holdVariable = "LOCKFD_TEST_HOLD"

func TestHolderIsTheOneWithTheLockAndDeathFreesIt(t *testing.T) {
	if dir := os.Getenv(holdVariable); dir != "" {
		defer must(lockfd.Take(dir)).Release()
		must(os.Stdout.WriteString("held\n"))
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	dir := t.TempDir()
	defer must(os.Open(dir)).Close()
	holder := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = []string{holdVariable + "=" + dir}
	defer must(holder.StdinPipe()).Close()
	said := bufio.NewReader(must(holder.StdoutPipe()))
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	must(said.ReadString('\n'))
	if pid := must(lockfd.Holder(dir)); pid != holder.Process.Pid || lockfd.HeldBy(dir, os.Getpid()) || lockfd.HeldBy(t.TempDir(), pid) {
		t.Errorf("the holder is %d, want %d alone and of this folder alone", pid, holder.Process.Pid)
	}
	_ = holder.Process.Kill()
	_ = holder.Wait()
	must(lockfd.Take(dir)).Release()
}
