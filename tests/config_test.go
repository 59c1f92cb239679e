package tests

import (
	"regexp"
	"strings"
	"testing"

	"lernie/tests/mock"
)

func TestConfigListsAndPrints(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), mock.Turns(mock.Say("ok")))
	w.write("home/lernie/tools/bash.json", `{"description": "my own words", "input_schema": {"type": "object"}}`)
	w.ws = w.sh("lernie new ws")
	contains(t, w.ok("config", "ws").stdout, "descriptions/tools/bash.json\n", "providers.yaml\n", "souls/worker.md\n", "version\n", "workflow.yaml\n")
	equal(t, "the version, from inside", w.sh("cd ws; lernie config version"), "1")
	printed := parse[struct{ Commit, Content string }](t, w.ok("config", "ws", "./version", "--json").stdout)
	equal(t, "the JSON", printed.Commit+" "+printed.Content, w.git("rev-parse", "config/default")+" 1\n")
	w.fails(1, []string{"config", "ws", "workflow.yml"}, `did you mean "workflow.yaml"?`)
	w.fails(1, []string{"config", "ws", "souls"}, `no file "souls"`)
	w.fails(1, []string{"config", "ws", "--config", "defaultt"}, "does not exist", `did you mean "default"?`)
	w.ok("prompt", "ws", "go")
	contains(t, string(w.lastRequest().Raw), "my own words")
}

func TestAConfigGovernsAnAgentUntilItAdoptsAnother(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Say("ok")))
	soulOf := func(args ...string) string {
		w.ok(args...)
		return w.lastRequest().System
	}
	w.configure("souls/worker.md", "first soul")
	contains(t, soulOf("prompt", "ws", "--name", "old", "go"), "first soul")

	w.write("strict/souls/worker.md", "strict soul")
	w.write("strict/.hidden/notes", "left out")
	contains(t, w.ok("config", "ws", "--config", "strict", "--from", "strict").stdout, "config/strict", "changed souls/worker.md")
	contains(t, soulOf("prompt", "ws", "--config", "strict", "go"), "strict soul")

	w.sh(`git clone -q ws/repo.git clone; cd clone; echo plain git >souls/worker.md
		git -c user.name=a -c user.email=a@example.com commit -qam edit; git push -q`)
	contains(t, soulOf("message", "ws", "old", "again"), "first soul")
	contains(t, soulOf("message", "ws", "old", "--config", "default", "again"), "plain git")
	contains(t, w.ok("show", "ws", "old", "--request", "2").stdout, "first soul")
	w.fsck()
}

func TestConfigEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	edit := func(editor string, args ...string) *command {
		cmd := w.Lernie(append([]string{"config", "ws", "--edit"}, args...)...)
		cmd.Env = append([]string{"EDITOR=" + editor, "TMPDIR=" + w.Home}, cmd.Env...)
		return w.launch(cmd)
	}
	contains(t, edit("echo 'retry: {max_attempts: 2}' >").exits(0).stdout, "changed workflow.yaml")
	before := w.listing()

	contains(t, edit("true").exits(0).stdout, "no file changed")
	contains(t, edit("true", "souls/new.md").exits(0).stdout, "no file changed")
	contains(t, edit("false").exits(1).stderr, "nothing was committed")
	contains(t, edit("").exits(1).stderr, "no terminal", "--from")
	equal(t, "the drafts left", w.sh("find home -name 'lernie-config-*'"), "")
	refusal := edit("echo 'tols: {}' >>").exits(1).stderr
	contains(t, refusal, "workflow.yaml:2", `did you mean "tools"?`)
	kept := regexp.MustCompile(`kept in (\S+);`).FindStringSubmatch(refusal)
	equal(t, "the edit that was kept", w.read(kept[1]), "retry: {max_attempts: 2}\ntols: {}\n")
	equal(t, "the workspace", w.listing(), before)

	racing := edit(`echo soul | lernie config ws souls/worker.md --from -; echo '# mine' >>`).exits(1).stderr
	contains(t, racing, "changed during this edit", "kept in")
}

func TestARefusedConfigLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.write("big/skills/a/one", strings.Repeat("1", 900_000))
	w.write("big/skills/a/two", strings.Repeat("2", 900_000))
	w.write("big/workflow.yaml", "retry: {max_attempts: 3\n")
	w.write("huge.md", strings.Repeat("x", 1<<20+1))
	w.write("version", "2\n")
	before := w.listing()
	w.fails(1, []string{"config", "ws", "--from", "big"}, "workflow.yaml:1", "invalid YAML", "check the")
	w.fails(1, []string{"config", "ws", "souls/worker.md", "--from", "huge.md"}, "limit of 1 MiB")
	w.fails(1, []string{"config", "ws", "--from", "version"}, "format version 2", "upgrade")
	w.fails(1, []string{"config", "ws", "../x", "--from", "version"}, "not a config file")
	w.fails(1, []string{"config", "ws", "models.yaml", "--from", "version"}, "belongs to the machine")
	w.fails(1, []string{"config", "ws", "--from", "absent"}, "cannot be read", "--from")
	w.fails(2, []string{"config", "ws", "--from", ""}, "--from is empty")
	equal(t, "the workspace", w.listing(), before)
}

func TestConfigSavedOnWindowsReadsLikeTheCleanFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, mock.Turns(mock.Bash("seq 100"), mock.Say("ok")))
	windows := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") }
	check(t, w.SetModels(windows(w.read("home/lernie/models.yaml"))))
	w.configure("workflow.yaml", windows("tools:\n  output_bytes: 64\n"))
	w.configure("providers.yaml", windows("roles:\n  worker:\n    provider: mock\n    model: chosen\n"))
	w.ok("prompt", "ws", "go")
	equal(t, "the model", w.lastRequest().Model, "chosen")
	contains(t, w.lastRequest().Latest(), "228 of 292 bytes dropped")
}

func TestABrokenConfigFromGitIsRefusedAndCanBeMended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	push := func(script string) {
		w.sh(`rm -rf clone; git clone -q ws/repo.git clone; cd clone; ` + script + `
			git -c user.name=a -c user.email=a@example.com commit -qam edit; git push -q`)
	}
	push(`printf 'retry:\n\tmax_attempts: 2\n' >workflow.yaml`)
	before := w.listing()
	w.fails(1, []string{"prompt", "ws", "ping"}, "workflow.yaml:2", "tab")
	w.fails(1, []string{"prompt", "ws", "--detach", "ping"}, "workflow.yaml:2", "tab")
	equal(t, "the workspace", w.listing(), before)
	w.configure("workflow.yaml", "")
	equal(t, "the answer", w.ok("prompt", "ws", "ping").stdout, "pong\n")

	push("echo 2 >version")
	w.fails(1, []string{"ls", "ws"}, "format version 2", "upgrade lernie")
	w.fails(1, []string{"prompt", "ws", "ping"}, "format version 2", "upgrade lernie")
}
