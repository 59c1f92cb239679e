package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// newHost makes a machine on which another agent tool calls the hook.
func newHost(t *testing.T) *world {
	t.Helper()
	w := newMachine(t, t.TempDir(), nil)
	w.Env = append(w.Env, "PLUGIN_DATA="+w.path("data"))
	return w
}

func hostEvent(name, conversation string) string {
	return fmt.Sprintf(`{"session_id":%q,"hook_event_name":%q,"source":"compact","cwd":"/","prompt":"go on"}`, conversation, name)
}

func (w *world) startHook(stdin string) *command {
	w.t.Helper()
	cmd := w.Lernie("handoff", "hook")
	cmd.Stdin = strings.NewReader(stdin)
	return w.launch(cmd)
}

// hookReminder sends a good event, and returns the context that the reply adds.
func (w *world) hookReminder(name, conversation string) string {
	w.t.Helper()
	ended := w.startHook(hostEvent(name, conversation)).exits(0)
	equal(w.t, "stderr", ended.stderr, "")
	if ended.stdout == "{}\n" {
		return ""
	}
	output := parse[map[string]map[string]string](w.t, ended.stdout)["hookSpecificOutput"]
	equal(w.t, "the event in the reply", output["hookEventName"], name)
	return output["additionalContext"]
}

func (w *world) hookCounts(under string) []string {
	files, _ := filepath.Glob(w.path(under + "/context-health/*"))
	return files
}

func TestTheHookCountsCompactionsAndReminds(t *testing.T) {
	t.Parallel()
	w := newHost(t)
	const id = "../private-id"
	equal(t, "the reminder before any compaction", w.hookReminder("UserPromptSubmit", id), "")
	equal(t, "the reply to a resume", w.startHook(strings.Replace(hostEvent("SessionStart", id), "compact", "resume", 1)).exits(0).stdout, "{}\n")
	equal(t, "the reply to another event", w.hookReminder("Stop", id), "")
	equal(t, "whether anything is stored", w.exists("data"), false)

	first := w.hookReminder("SessionStart", id)
	contains(t, first, "recorded 1 compaction(s)", "create or refresh a checkpoint")
	lacks(t, first, "handoff-ready")
	for range 2 {
		contains(t, w.hookReminder("UserPromptSubmit", id), "At the start of this user turn", "recorded 1 compaction(s)")
	}
	contains(t, w.hookReminder("SessionStart", id), "recorded 2 compaction(s)", "treat this as handoff-ready")
	files := w.hookCounts("data")
	equal(t, "the number of files", len(files), 1)
	equal(t, "the file's type", filepath.Ext(files[0]), ".json")
	lacks(t, files[0]+w.read(files[0]), "private-id")

	contains(t, w.hookReminder("SessionStart", "other"), "recorded 1 compaction(s)")
	equal(t, "the number of files", len(w.hookCounts("data")), 2)
	for range 2 {
		equal(t, "the reply at the end", w.hookReminder("SessionEnd", id), "")
	}
	equal(t, "the number of files", len(w.hookCounts("data")), 1)
	equal(t, "the reminder after the end", w.hookReminder("UserPromptSubmit", id), "")
	contains(t, w.hookReminder("UserPromptSubmit", "other"), "recorded 1 compaction(s)")
}

func TestTheHookLosesNoCountAndSurvivesADamagedOne(t *testing.T) {
	t.Parallel()
	w := newHost(t)
	var hooks []*command
	for range 12 {
		hooks = append(hooks, w.startHook(hostEvent("SessionStart", "a")))
	}
	for _, hook := range hooks {
		hook.exits(0)
	}
	contains(t, w.hookReminder("UserPromptSubmit", "a"), "recorded 12 compaction(s)")
	for _, damage := range []string{"", `{"compactions":`, `{"compactions":-4}`, `{"compactions":"many"}`} {
		w.write(w.hookCounts("data")[0], damage)
		equal(t, "the reminder with "+damage, w.hookReminder("UserPromptSubmit", "a"), "")
		contains(t, w.hookReminder("SessionStart", "a"), "recorded 1 compaction(s)")
	}
}

func TestBadInputNeverBlocksTheHost(t *testing.T) {
	t.Parallel()
	w := newHost(t)
	for _, stdin := range []string{"", "hello", "[]", "null", "{}", `{"session_id":`, "\xff\x00", hostEvent("SessionStart", ""), `{"session_id":7,"hook_event_name":"SessionEnd"}`} {
		ended := w.startHook(stdin).exits(0)
		equal(t, "the reply to "+stdin, ended.stdout, "{}\n")
		contains(t, ended.stderr, "send one JSON object")
	}
	w.write("event", "\uFEFF"+hostEvent("SessionStart", "a")+"\r\n")
	for _, call := range []string{
		"lernie handoff hook --bogus -x", "lernie handoff hook stray", "lernie handoff --bogus hook", "lernie handoff --bogus=1 hook",
		"lernie --bogus handoff hook",
		"PLUGIN_DATA=event lernie handoff hook", "env -u HOME -u LERNIE_HOME -u PLUGIN_DATA lernie handoff hook",
	} {
		contains(t, w.sh(call+" <event 2>note"), "compaction(s)")
		contains(t, w.read("note"), "lernie: hook: ")
	}
	w.sh("lernie handoff hook <event >/dev/full")
	equal(t, "the reply to endless input", w.sh(`{ echo -n '{"prompt":"'; yes | tr -d '\n'; } | lernie handoff hook`), "{}")
}

func TestTheHookDoesNotWaitForStdinToClose(t *testing.T) {
	t.Parallel()
	w := newHost(t)
	for sent, want := range map[string]string{hostEvent("SessionStart", "a"): "recorded 1 compaction(s)", `{"session`: "{}\n"} {
		stdin, host, err := os.Pipe()
		check(t, err)
		_, err = host.WriteString(sent)
		check(t, err)
		cmd := w.Lernie("handoff", "hook")
		cmd.Stdin = stdin
		contains(t, w.launch(cmd).exits(0).stdout, want)
		stdin.Close()
		host.Close()
	}
}

func TestTheDocumentedHookConfigurationWorks(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	page, err := os.ReadFile("../docs/handoff-tools.md")
	check(t, err)
	type matched struct {
		Matcher string
		Hooks   []struct{ Type, Command string }
	}
	block := regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(page)[1]
	hooks := parse[struct{ Hooks map[string][]matched }](t, string(block)).Hooks
	equal(t, "the number of events", len(hooks), 3)
	equal(t, "the matcher", hooks["SessionStart"][0].Matcher, "^compact$")
	// Only a plugin's hooks are given a folder.
	for folder, setup := range map[string]string{"home/lernie": "", "plugin": "export CLAUDE_PLUGIN_DATA=plugin; "} {
		fire := func(name string) string {
			return w.sh(setup + "echo '" + hostEvent(name, "a") + "' | " + hooks[name][0].Hooks[0].Command)
		}
		contains(t, fire("SessionStart"), "recorded 1 compaction(s)")
		contains(t, fire("UserPromptSubmit"), "recorded 1 compaction(s)")
		equal(t, "the files in "+folder, len(w.hookCounts(folder)), 1)
		equal(t, "the reply at the end", fire("SessionEnd"), "{}")
		equal(t, "the files left in "+folder, len(w.hookCounts(folder)), 0)
	}
}
