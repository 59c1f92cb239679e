// Command bench measures the real lernie binary against a loopback mock, with
// default settings. Arguments pick scenarios by name; with none it runs them all.
// It measures codex and pi too, if they are on the PATH.
package main

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"lernie/tests/rig"
)

// scenario measures some figures, and reports them to the lab.
type scenario func(*lab)

var scenarios = map[string]scenario{}

// failure aborts the benchmark: a figure from a run that went wrong is worthless.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(names []string) (err error) {
	known := slices.Sorted(maps.Keys(scenarios))
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if scenarios[name] == nil {
			return fmt.Errorf("there is no scenario %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	// The temp folder may be in memory, and codex will not set itself up there.
	cache, err := os.UserCacheDir()
	if err == nil {
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp(cache, "lernie-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	binary := os.Getenv(builtVariable)
	if binary != "" {
		err = raiseLoopback()
	} else {
		binary, err = rig.Build(root, false)
	}
	if err != nil {
		return err
	}
	if len(installedPeers()) > 0 && !isolated() {
		return rerunIsolated(binary)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s/%s, %d cores\tmeasured\ttarget\t\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	defer func() {
		if cause := recover(); cause != nil {
			failed, ours := cause.(failure)
			if !ours {
				panic(cause)
			}
			err = failed.error
		}
		_ = table.Flush()
	}()
	for _, name := range names {
		fmt.Fprintln(os.Stderr, "measuring", name)
		bench := &lab{binary: binary, root: root, table: table}
		func() {
			defer bench.close()
			scenarios[name](bench)
		}()
		_ = table.Flush() // a long run shows its figures as it goes
	}
	return nil
}
