// Package tests drives the real lernie binary, with real git and real
// processes. Only the model is a mock.
package tests

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"lernie/tests/rig"
)

var raceAll = flag.Bool("race-all", false, "with -race, give every test the lernie that has the race detector")

// Without -race, these are the same file.
var plainBinary, racedBinary string

func TestMain(m *testing.M) {
	// A signal that the test runner ignores would be ignored by lernie too.
	for _, number := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	// These tests mostly wait, so more can run at once than there are cores.
	// The command line is parsed later, and still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	dir, err := os.MkdirTemp("", "lernie-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = buildBinaries(dir)
	}
	if err != nil {
		panic(fmt.Sprint("the tests cannot start: ", err))
	}
	m.Run()
}

func buildBinaries(dir string) (err error) {
	plainBinary, err = rig.Build(dir+"/plain", false)
	racedBinary = plainBinary
	if err == nil && rig.Raced() {
		racedBinary, err = rig.Build(dir+"/raced", true)
	}
	return err
}

var aboutConcurrency = regexp.MustCompile("Race|AtOnce|InParallel")

// binaryFor picks a test's lernie. One with the race detector takes five times as
// long to start, and the tests start thousands. So it serves the tests of
// concurrency and a fixed sixth of the others, and the rest run what users run.
func binaryFor(t *testing.T) string {
	if *raceAll || aboutConcurrency.MatchString(t.Name()) || crc32.ChecksumIEEE([]byte(t.Name()))%6 == 0 {
		return racedBinary
	}
	return plainBinary
}
