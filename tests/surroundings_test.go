package tests

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"lernie/tests/mock"
)

// withMounts runs a script in a mount namespace of its own, so that what it mounts
// goes when it ends. The script exits 77 if it cannot mount.
func (w *world) withMounts(script string) string {
	w.t.Helper()
	cmd, probe := w.Command("bash", "-euc", script), w.Command("true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Unshareflags: syscall.CLONE_NEWNS}
	probe.SysProcAttr = cmd.SysProcAttr
	if err := probe.Run(); err != nil {
		w.t.Skipf("a mount namespace cannot be had here (%v); run as root", err)
	}
	run := w.launch(cmd)
	if ended := run.wait(); ended.status == 77 {
		w.t.Skipf("that cannot be mounted here: %s", ended.stderr)
	}
	return run.exits(0).stdout
}

func TestAReadOnlyWorkspaceCanBeReadAndSaysWhyNotWritten(t *testing.T) {
	t.Parallel()
	w := workedWorld(t, 1)
	const verbs = `
		for verb in ls "status fixer" "show fixer" "show fixer --request 2" "diff fixer" "wait fixer" config "stop fixer"; do
			set -- $verb; lernie $1 ws "${@:2}" >/dev/null
		done
		for verb in "prompt hi" "message fixer hi" "resume fixer" "fork fixer" "delete fixer --force" "compact fixer" \
			"dispatch fixer hi" gc "scan --check" "config souls/worker.md --from /etc/passwd"; do
			set -- $verb; lernie $1 ws "${@:2}" 2>&1 || echo "exit $?"
		done | sort | uniq -c | xargs -d '\n' printf '%s;' | tr -s ' '`
	if os.Geteuid() == 0 { // whom no mode keeps out
		equal(t, "what the verbs that write say", w.withMounts(`mount --bind -o ro ws ws || exit 77`+verbs),
			" 10 exit 1; 10 lernie: ws is on a read-only file system, so it can only be looked at; mount that read-write, or work on a copy;")
		return
	}
	defer w.sh("chmod -R u+w ws")
	contains(t, w.sh("chmod -R a-w ws"+verbs), "10 exit 1; 10 lernie: ws is read-only, so it can only be looked at; run `chmod -R u+w`")
}

func TestAStdoutThatIsClosedOrFullLosesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Bash("echo hi"), mock.Say("pong")))
	w.sh(`lernie prompt ws --name closed go <&- >&- 2>&-; lernie show ws closed >&-`)
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	check(t, reader.Close())
	unread := w.Lernie("prompt", "ws", "--name", "unread", "--json", "go")
	unread.Stdout = writer
	contains(t, w.launch(unread).exits(1).stderr, "broken pipe", "`lernie show ws ")
	for _, verb := range []string{"prompt ws --name full go", "ls ws", "show ws closed", "status ws closed --json", "scan ws --check"} {
		contains(t, w.sh("lernie "+verb+" 2>&1 >/dev/full || echo exit $?"), "no space left on device", "exit 1")
	}
	for _, name := range []string{"closed", "unread", "full"} {
		equal(t, "the answer of "+name, w.ok("wait", "ws", name).stdout, "pong\n")
	}
	equal(t, "what a check finds", len(w.checked(0).Repaired), 0)
	w.fsck()
}

func TestAFullDiskRefusesMailAndStillStops(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), func(request *mock.Request) mock.Reply {
		if timesSaid(request.Said(), "go on") > 0 {
			return mock.Say("pong")
		}
		return mock.Bash("touch started; exec sleep 300")
	})
	equal(t, "the output", w.withMounts(`
		mkdir disk; mount -t tmpfs -o size=2m tmpfs disk || exit 77
		lernie new disk/ws >/dev/null; lernie prompt disk/ws --detach go >/dev/null 2>&1
		until [ -e disk/ws/agents/*/started ]; do sleep 0.01; done
		cat /dev/zero >disk/filler 2>/dev/null || true
		for verb in "message @ refused" "prompt refused" "fork @" gc; do
			set -- $verb; lernie $1 disk/ws "${@:2}" 2>>errors || echo "exit $?"
		done
		lernie stop disk/ws @ >/dev/null 2>&1 || true
		lernie ls disk/ws --json | grep -c '"running"' || true
		rm disk/filler
		lernie scan disk/ws --check >/dev/null 2>&1
		lernie message disk/ws @ "go on" 2>/dev/null
		git -C disk/ws/repo.git fsck --strict --no-dangling; git -C disk/ws/repo.git branch --list 'agents/*' | wc -l`),
		"exit 1\nexit 1\nexit 1\nexit 1\n0\npong\n1\n")
	equal(t, "how many errors name the cause in "+w.read("errors"), strings.Count(strings.ToLower(w.read("errors")), "space"), 4)
	equal(t, "how often the refused message came", timesSaid(w.lastRequest().Said(), "refused"), 0)
}

// The disk is a file. While a call runs, a copy of that file holds what the disk
// would after a power loss: what was synced, and nothing that is only in memory.
func TestARunningCallOutlastsAPowerLoss(t *testing.T) {
	t.Parallel()
	// An ext4 with no journal is checked when its machine boots.
	for system, onBoot := range map[string]string{"ext4": "", "xfs": "", "btrfs": "", "ext4 -O ^has_journal": "e2fsck -fy cut >/dev/null 2>&1 || true"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			w := newMachine(t, t.TempDir(), mock.Turns(mock.Bash("echo one >notes"), mock.Bash("touch started; exec sleep 300"), mock.Say("pong")))
			equal(t, "the output", w.withMounts(`
				PATH=$PATH:/usr/sbin:/sbin; mkdir disk after; truncate -s 300M image
				mkfs.`+system+` -q image >/dev/null && mount -o loop image disk || exit 77
				lernie new disk/ws >/dev/null; id=$(lernie prompt disk/ws --detach go 2>/dev/null)
				until [ -e disk/ws/agents/*/started ]; do sleep 0.01; done
				cp --sparse=always image cut
				lernie stop disk/ws $id >/dev/null 2>&1; umount disk; `+onBoot+`
				mount -o loop cut after
				git -C after/ws/repo.git fsck --strict --no-dangling
				git -C after/ws/repo.git log --format=%s agents/$id | grep -c 'step 2: bash'
				lernie scan after/ws --check >/dev/null 2>&1
				lernie resume after/ws $id 2>/dev/null; cat after/ws/agents/$id/notes`), "1\npong\none\n")
			contains(t, w.lastRequest().Latest(), "is not run again")
		})
	}
}
