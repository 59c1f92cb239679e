// Package quick runs property tests from a fixed seed, so that a failure repeats.
// RAPID_SEED and RAPID_CHECKS in the environment search further.
package quick

import (
	"cmp"
	"flag"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Check tries the property on so many cases. Its test must not be parallel.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{
		"rapid.seed":       cmp.Or(os.Getenv("RAPID_SEED"), "1"),
		"rapid.checks":     cmp.Or(os.Getenv("RAPID_CHECKS"), strconv.Itoa(cases)),
		"rapid.nofailfile": "true",
	} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
