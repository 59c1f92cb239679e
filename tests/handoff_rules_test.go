package tests

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

// ruling runs a verb of handoff, and returns the JSON of the keys in what it prints.
func (w *world) ruling(args string, keys ...string) string {
	w.t.Helper()
	printed := parse[map[string]json.RawMessage](w.t, w.sh("lernie handoff "+args))
	var values []string
	for _, key := range keys {
		values = append(values, strings.Trim(string(printed[key]), `"`))
	}
	return strings.Join(values, " | ")
}

// filledTemplate returns the template as an agent would complete it.
func (w *world) filledTemplate() string {
	w.t.Helper()
	filled := w.ok("handoff", "template", "--goal-status", "active").stdout
	return regexp.MustCompile(`\[TODO:[^\]]*\]`).ReplaceAllString(filled, "noted")
}

func TestAssessFollowsTheTable(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	const window = "--context-window 1000 --used-tokens "
	for args, want := range map[string]string{
		"":                                         "continue | false | null",
		window + "699":                             "continue | false | 0.699",
		window + "700":                             "checkpoint | false | 0.7",
		window + "849":                             "checkpoint | false | 0.849",
		window + "850":                             "handoff-needs-authorization | false | 0.85",
		window + "1200 --json":                     "handoff-needs-authorization | false | 1.2",
		window + "500 --checkpoint-at 0.5":         "checkpoint | false | 0.5",
		window + "900 --handoff-at 0.95":           "checkpoint | false | 0.9",
		"--compactions 1 --degradation a,b":        "checkpoint | false | null",
		"--degradation a --degradation b":          "handoff-needs-authorization | false | null",
		"--compactions 2 --unsafe busy":            "handoff-deferred | false | null",
		"--requested":                              "handoff-ready | true | null",
		"--requested --unsafe busy":                "handoff-deferred | true | null",
		"--standing-authorization --unsafe a":      "continue | true | null",
		"--standing-authorization --compactions 2": "handoff-ready | true | null",
	} {
		equal(t, "assess "+args, w.ruling("assess "+args, "decision", "authorized", "context_ratio"), want)
	}
	reasons := []string{"handoff_reasons", "checkpoint_reasons", "unsafe_reasons"}
	equal(t, "no reasons", w.ruling("assess", reasons...), "[] | [] | []")
	equal(t, "the reasons", w.ruling("assess --requested --compactions 1 --unsafe 'a, b'", reasons...),
		`["a handoff was requested"] | ["1 compaction so far"] | ["a, b"]`)
}

func TestHandoffRulesRefuseBadUsage(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	for args, want := range map[string]string{
		"assess --used-tokens 5":                    "give both or neither",
		"assess --used-tokens 5 --context-window 0": "1 or more",
		"assess --used-tokens 70k":                  "in digits alone",
		"assess --compactions -1":                   "0 or more",
		"assess --checkpoint-at 70":                 "such as 0.7",
		"assess --handoff-at NaN":                   "such as 0.7",
		"assess --unsafe=":                          "say what it is",
		"archive-plan --goal-status running":        "active, complete, blocked, none, or unknown",
		"archive-plan --authorised":                 "did you mean --authorized?",
		"template --output=":                        "name a file",
		"validate":                                  "an argument is missing",
		"asses":                                     `did you mean "assess"?`,
	} {
		w.fails(2, strings.Fields("handoff "+args), want)
	}
	w.fails(1, []string{"handoff", "validate", "absent.md"}, "absent.md", "lernie handoff template")
	w.fails(1, []string{"handoff", "validate", "home"}, "is a directory", "name a Markdown file")
	contains(t, w.run("handoff", "validate", "/dev/zero").stdout, "the limit is 12000")
}

func TestATemplateIsValidOnceFilled(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	equal(t, "the path", w.ok("handoff", "template", "--output", "new/p.md").stdout, "new/p.md\n")
	faults := w.start("handoff", "validate", "new/p.md").exits(1).stdout
	equal(t, "the blanks that are listed", strings.Count(faults, "placeholder"), strings.Count(w.read("new/p.md"), "[TODO:"))

	filled := strings.NewReplacer("language: noted", "language: 日本語 (ja)", "zone: noted", "zone: unspecified").Replace(w.filledTemplate())
	contains(t, filled, "- Reply language: 日本語 (ja)\n- Locale or time zone: unspecified\n")
	w.write("new/p.md", filled)
	w.fails(1, []string{"handoff", "template", "--output", "new/p.md"}, "already exists")
	equal(t, "the verdict", w.ok("handoff", "validate", "new/p.md").stdout, "packet is valid\n")
	equal(t, "the packet", w.read("new/p.md"), filled)

	w.sh(`lernie handoff template --goal 'Port it' --goal-status NONE --workspace-kind checkout --workspace-identity main --sentinel 42 |
		sed 's/\[TODO.*/noted/; s/^- \(.*\):/* **\U\1\E:**/; s/$/\r/; 1s/^/\xef\xbb\xbf/' >saved.md`)
	equal(t, "the fields", w.ruling("validate - --json <saved.md", "valid", "faults", "short_goal", "goal_status", "workspace_kind", "workspace_identity", "sentinel"),
		"true | [] | Port it | none | checkout | main | 42")
}

func TestValidateListsEveryFaultAndNoSecret(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	token := strings.Repeat("z", 32)
	filled := w.filledTemplate()
	all := filled
	harms := [][3]string{
		{"- Reply language: noted\n", "", "Communication preferences must include Reply language: <value>"},
		{"zone: noted", "zone:", "Communication preferences must include Locale or time zone: <value>"},
		{"## Communication preferences", "## Chat", "missing or empty section: Communication preferences"},
		{"- Source workspace kind: noted\n", "", "Workspace identity must include Source workspace kind: <value>"},
		{"status: active", "status: paused", "Source lifecycle Goal status must be active, complete, blocked, none, or unknown"},
		{"## Goal\n", "## Goal\nBearer " + token, "probable secret detected on line 4 (Bearer token)"},
		{"## Constraints\n", "## Constraints\n[todo: " + token + "]", "unfilled TODO placeholder"},
		{"## Recovery\n", "## Recovery\n" + strings.Repeat("x", 12000), "the limit is 12000"},
	}
	for _, harm := range harms {
		all = strings.Replace(all, harm[0], harm[1], 1)
		w.write("p.md", strings.Replace(filled, harm[0], harm[1], 1))
		contains(t, w.start("handoff", "validate", "p.md").exits(1).stdout, harm[2])
	}
	w.write("p.md", all)
	for _, form := range []string{"--json=false", "--json"} {
		refused := w.start("handoff", "validate", "p.md", form).exits(1)
		lacks(t, refused.stdout+refused.stderr, token[:8])
		for _, harm := range harms {
			contains(t, refused.stdout, harm[2])
		}
	}
}

func TestArchivePlanTakesTheFirstRowThatFits(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	const (
		means = "--authorized --api-available --confirmation-available"
		all   = "archive-plan --destination-verified --destination-discoverable --packet-available --source-thread-id t --source-host-id h --goal-status active " + means

		ready     = "archive-ready | SOURCE_ARCHIVE_READY | true | false | true | false | []"
		active    = "handoff-verified-source-still-active | HANDOFF_VERIFIED_WITH_SOURCE_STILL_ACTIVE | false | false | true | true | "
		unproven  = "archive-skipped | CHECKPOINTED | false | false | true | true | "
		noIDs     = `["surface-provided source thread and host identifiers are required"]`
		regressed = `["destination reported HANDOFF REGRESSION"`
	)
	for _, c := range []struct{ without, with, want string }{
		{"", "", ready},
		{"--authorized", "--standing-preference --goal-status unknown", ready},
		{"--goal-status active", "", ready},
		{means, "--already-archived", "archive-confirmed | SOURCE_ARCHIVED_CONFIRMED | false | true | true | false | []"},
		{"--destination-discoverable", "", `archive-skipped | HANDOFF MOBILE VISIBILITY UNVERIFIED | false | false | true | true | ["destination has not been found in the user's list of conversations"]`},
		{"--packet-available", "", active + `["validated recovery packet is unavailable"]`},
		{"--source-thread-id t", "", active + noIDs},
		{"", "--source-host-id ' '", active + noIDs},
		{means, "", active + `["source archival is not authorized","thread archival API is unavailable; use manual archive fallback","source archival cannot be confirmed on this surface"]`},
		{"", "--unsafe 'a build runs'", active + `["unsafe state: a build runs"]`},
		{"--authorized", "--goal-status complete", `archive-skipped | DESTINATION_VERIFIED | false | false | false | false | ["source archival is not authorized"]`},
		{"--destination-verified", "--unsafe busy", unproven + `["destination has not reported HANDOFF VERIFIED","unsafe state: busy"]`},
		{"--destination-verified", "--destination-regression", unproven + regressed + `,"destination has not reported HANDOFF VERIFIED"]`},
		{"", "--destination-regression --already-archived", unproven + regressed + "]"},
	} {
		args := strings.Replace(all, c.without, "", 1) + " " + c.with
		equal(t, args, w.ruling(args, "decision", "lifecycle_state", "archive", "archived_confirmed", "goal_auto_resume_risk", "manual_fallback_required", "blockers"), c.want)
	}
}

func TestArchiveResultClaimsOnlyWhatWasSeen(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	const (
		active     = "handoff-verified-source-still-active | HANDOFF_VERIFIED_WITH_SOURCE_STILL_ACTIVE | false | "
		prohibited = "archive-prohibited | CHECKPOINTED | false | true | false | null"
	)
	for args, want := range map[string]string{
		"--destination-verified --goal-status active --archive-confirmed":   "archive-confirmed | SOURCE_ARCHIVED_CONFIRMED | true | false | false | null",
		"--destination-verified --goal-status active --failure 'timed out'": active + "true | true | timed out",
		"--destination-verified --goal-status blocked":                      active + "false | false | null",
		"--archive-confirmed": prohibited,
		"--destination-regression --goal-status active --archive-confirmed":   prohibited,
		"--destination-regression --destination-verified --archive-confirmed": prohibited,
	} {
		equal(t, args, w.ruling("archive-result "+args, "decision", "lifecycle_state", "archived_confirmed", "source_auto_resume_risk", "manual_fallback_required", "failure"), want)
	}
}

func TestTheSkillsCommandsRunAndItsRulesAreThere(t *testing.T) {
	t.Parallel()
	w := newMachine(t, t.TempDir(), nil)
	skill, err := os.ReadFile("../skills/context-handoff/SKILL.md")
	check(t, err)
	contains(t, string(skill), "---\nname: context-handoff\ndescription: ",
		"HANDOFF NEEDS COMPATIBLE WORKSPACE", "do not open the source-side backup packet", "Do not request approval and do not retry",
		"Handoff: <short goal>", "pin that exact destination thread", "same thread ID, host ID, and title", "HANDOFF MOBILE VISIBILITY UNVERIFIED")
	script := "export TMPDIR=$PWD; thread=t host=h\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(skill, -1) {
		script += string(block[1])
	}
	contains(t, w.sh(script), `"checkpoint"`, "/handoff.md\n", `"archive-ready"`, `"archive-confirmed"`)
}
