package tests

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"lernie/schemas"
	"lernie/tests/mock"
)

func TestWhatARunLeavesOnDisk(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Bash("echo hi"), mock.Say("pong")))
	id := w.ok("prompt", "ws", "ping").agent()
	info, err := os.Stat(w.ws)
	check(t, err)
	equal(t, "the workspace's mode", info.Mode().Perm(), 0o700)
	branch := "agents/" + id
	equal(t, "the branch's files", strings.Join(strings.Fields(w.git("ls-tree", "-r", "--name-only", branch)), " "),
		"agent.json goal.md messages/00/001-user.md messages/00/002-model.json messages/00/003-tool.json messages/00/004-model.json outcome.json soul.md tools.json")
	equal(t, "the log", w.git("log", "--reverse", "--format=%s [%(trailers:key=Lernie-Step,valueonly,separator=)]", "config/default.."+branch),
		"start: ping [1]\nstep 1: bash echo hi [1]\nstep 1: bash result: hi [1]\nstep 2: answer: pong [2]\ndone: after 2 steps [2]")
	agent := parse[schemas.Agent](t, w.git("show", branch+":agent.json"))
	equal(t, "the governing commit", agent.Config, w.git("merge-base", "config/default", branch))
	equal(t, "the agent", fmt.Sprint(agent.Format, " ", agent.ID, " ", agent.Role, " ", agent.Model), "1 "+id+" worker mock/mock-model")
	contains(t, w.git("show", branch+":messages/00/001-user.md"), "---\nid: ", "\nfrom: user\ndeposited_at: ", "\n---\nping")
	for step := 1; step <= 2; step++ {
		equal(t, "the end of the stream", w.lastStreamed(id, step), "end")
		rebuilt := w.ok("show", "ws", id, "--request", fmt.Sprint(step)).stdout
		equal(t, "the rebuilt request", strings.TrimSpace(rebuilt), strings.TrimSpace(string(w.request(step-1).Raw)))
	}
	w.fsck()
}

func TestNoGitProcessRunsOnTheStepPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.sh(`mkdir bin; printf '#!/bin/sh\ntouch %s/git-ran\n' "$PWD" >bin/git; chmod +x bin/git`)
	equal(t, "the answer", w.sh(`PATH=$PWD/bin:$PATH lernie prompt ws "run: echo hi"`), "hi")
	equal(t, "whether git ran", w.exists("git-ran"), false)
}

func TestFiftyAgentsStartAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	var runs []*command
	for range 50 {
		runs = append(runs, w.start("prompt", "ws", "ping"))
	}
	for _, run := range runs {
		equal(t, "an answer", run.exits(0).stdout, "pong\n")
	}
	equal(t, "the number that are done", strings.Count(w.ok("ls", "ws", "--json").stdout, `"state":"done"`), 50)
	w.fsck()
}

func TestOnlyOneOfManyGetsAName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	var runs []*command
	for range 4 {
		runs = append(runs, w.start("prompt", "ws", "--name", "fixer", "ping"))
	}
	for _, run := range runs {
		if ended := run.wait(); ended.status != 0 {
			contains(t, ended.stderr, `"fixer" is taken`)
		}
	}
	equal(t, "the number of agents", len(parse[[]schemas.Status](t, w.ok("ls", "ws", "--json").stdout)), 1)
	equal(t, "the number of inboxes", w.sh("ls ws/inbox | wc -l"), "1")
}

func TestAnAgentCannotHurtItsConversationFromItsFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(
		mock.Bash("touch a.json; echo '*.json' >.gitignore; mkdir sub; git init -q sub"),
		mock.Bash("rm -rf * .git"),
		mock.Bash(`echo alive`),
		mock.Say("done")))
	id := w.ok("prompt", "ws", "go").agent()
	equal(t, "the last result", w.lastRequest().Latest(), "alive\n")
	equal(t, "the number of messages", len(strings.Fields(w.git("ls-tree", "-r", "--name-only", "agents/"+id, "messages"))), 8)
	w.fsck()
}

func TestTheUsersGitSettingsHaveNoEffect(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	w.sh(`mkdir hooks
		for hook in pre-commit commit-msg post-commit reference-transaction post-checkout; do
			printf '#!/bin/sh\ntouch %s/hook-ran; exit 1\n' "$PWD" >hooks/$hook; chmod +x hooks/$hook
		done
		git config --global core.hooksPath "$PWD/hooks"; git config --global user.useConfigOnly true
		git config --global commit.gpgsign true; git config --global gpg.program false`)
	w.ws = w.sh("GIT_DIR=$PWD/elsewhere lernie new ws")
	w.configure("souls/worker.md", "Be brief.")
	equal(t, "the answer", w.sh(`GIT_DIR=$PWD/elsewhere GIT_AUTHOR_NAME=other lernie prompt ws "run: touch file; echo hi"`), "hi")
	equal(t, "whether a hook ran or GIT_DIR was used", w.exists("hook-ran") || w.exists("elsewhere"), false)
	equal(t, "the authors", w.sh("git -C ws/repo.git log --all --format='%an %cn %G?' | sort -u"), "lernie lernie N")
	w.fsck()
}

func TestARunGoesOnThroughARepack(t *testing.T) {
	t.Parallel()
	releases := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	w := newWorld(t, mock.Turns(mock.Bash("echo before"),
		mock.Reply{Calls: mock.Bash("echo after").Calls, After: releases[0]}, mock.Reply{Text: "pong", After: releases[1]}))
	id := w.detach("--name", "packed", "go")
	follower := w.start("show", "ws", id, "--follow")
	seen := func(text string) { w.until(text, func() bool { return strings.Contains(w.read(follower.out), text) }) }
	seen("| before")
	w.git("gc", "--quiet")
	close(releases[0])
	seen("| after")
	close(releases[1])
	contains(t, follower.exits(0).stdout, "pong", "\ndone\n")
	w.git("gc", "--quiet", "--prune=now")
	equal(t, "the answer", w.ok("message", "ws", "packed", "again").stdout, "pong\n")
	w.fsck()
}

// The disk is a small tmpfs in a mount namespace of the test's own. A tool fills
// it, and leaves a different number of pages free each time.
func TestAFullDiskIsAClearErrorAndTheRunResumes(t *testing.T) {
	t.Parallel()
	for _, pagesLeft := range []int{0, 4, 9} {
		t.Run(fmt.Sprint(pagesLeft, " pages left"), func(t *testing.T) {
			t.Parallel()
			fill := fmt.Sprintf("echo once >>ran; cat /dev/zero >filler 2>/dev/null; truncate -s -%d filler", pagesLeft*os.Getpagesize())
			w := newMachine(t, t.TempDir(), func(request *mock.Request) mock.Reply {
				switch {
				case timesSaid(request.Said(), "go on") > 0:
					return mock.Say("pong")
				case request.Turn() == 0:
					return mock.Bash(fill)
				}
				return mock.Bash("echo more")
			})
			cmd := w.Command("bash", "-euc", `
				mkdir disk; mount -t tmpfs -o size=2m tmpfs disk || exit 77
				lernie new disk/ws >/dev/null
				lernie prompt disk/ws go >/dev/null 2>error || echo "exit $?"
				git -C disk/ws/repo.git fsck --strict --no-dangling
				lernie show disk/ws @ >/dev/null
				mount -o remount,size=16m disk || exit 77
				lernie message disk/ws @ "go on"
				git -C disk/ws/repo.git fsck --strict --no-dangling
				cat disk/ws/agents/*/ran; find disk -name 'tmp_obj_*' -o -name '*.lock'`)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Unshareflags: syscall.CLONE_NEWNS}
			probe := w.Command("true")
			probe.SysProcAttr = cmd.SysProcAttr
			if err := probe.Run(); err != nil {
				t.Skipf("a mount namespace cannot be had here (%v); run as root", err)
			}
			run := w.launch(cmd)
			if ended := run.wait(); ended.status == 77 {
				t.Skipf("a tmpfs cannot be mounted here: %s", ended.stderr)
			}
			equal(t, "the output", run.exits(0).stdout, "exit 1\npong\nonce\n")
			contains(t, w.read("error"), "no space left on device", "free some space", "lernie resume disk/ws")
		})
	}
}
