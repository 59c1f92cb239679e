package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"lernie/tests/mock"
)

func page(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

// examples returns the README's shell blocks, without the lines that build and test.
func examples(t *testing.T) (blocks []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page(t, "../README.md"), -1) {
		blocks = append(blocks, regexp.MustCompile(`(?m)^go .*\n`).ReplaceAllString(block[1], ""))
	}
	equal(t, "the number of examples", len(blocks), 3)
	return blocks
}

func TestTheReadmesExamplesRunWithNoModel(t *testing.T) {
	t.Parallel()
	w, blocks := newMachine(t, t.TempDir(), nil), examples(t)
	contains(t, w.sh(blocks[0]), "lernie fork")
	contains(t, w.sh(blocks[1]), "\npong\n", "reason: wrong command", "done: after")
}

func TestTheReadmesExampleRunsOnAProject(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), func(request *mock.Request) mock.Reply {
		if request.Turn() < 5 {
			return mock.Bash(fmt.Sprintf("echo %d >> work", request.Turn()))
		}
		return mock.Say("done")
	})
	w.sh(`git config --global user.name a; git config --global user.email a@localhost; git init -q app; cd app
		printf '#!/bin/sh\ntest -s work\n' > test.sh; chmod +x test.sh; git add .; git commit -qm start`)
	contains(t, w.sh(examples(t)[2]), "+++ b/work")
	equal(t, "the landed file", w.sh("git -C app show lernie/fix:work"), "0\n1\n2\n3\n4")
	equal(t, "the number of landed branches", len(strings.Fields(w.sh("git -C app branch --list 'lernie/*'"))), 2)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../docs/*.md")
	check(t, err)
	readme := page(t, "../README.md")
	equal(t, "whether the README is under 150 lines", strings.Count(readme, "\n") < 150, true)
	for _, path := range append(pages, "../README.md") {
		if path != "../README.md" {
			contains(t, readme, "(docs/"+filepath.Base(path)+")")
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(page(t, path), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
