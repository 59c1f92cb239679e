package packet

import (
	"slices"
	"strings"
	"unicode"
)

// Verdict is a successor's answer to a packet.
type Verdict string

// The verdicts. NoVerdict is a reply that gives none, or an unclear one.
const (
	NoVerdict      Verdict = ""
	Verified       Verdict = "HANDOFF VERIFIED"
	Regression     Verdict = "HANDOFF REGRESSION"
	NeedsWorkspace Verdict = "HANDOFF NEEDS COMPATIBLE WORKSPACE"
)

// ReadVerdict reads a successor's reply. A wrong Verified retires the source, so
// it must be stated as a sentence of its own, and any word against it wins.
func ReadVerdict(reply string) Verdict {
	reply = strings.NewReplacer("*", "", "`", "", "_", " ", "\u00a0", " ", "’", "'").Replace(reply)
	words := " " + strings.Join(strings.FieldsFunc(strings.ToUpper(reply), func(r rune) bool { return !isWordRune(r) }), " ") + " "
	upper := strings.ToUpper(reply)
	for _, verdict := range []Verdict{NeedsWorkspace, Regression} {
		if name := string(verdict); strings.Count(words, " "+name+" ") > strings.Count(upper, "NO "+name) {
			return verdict
		}
	}
	for _, denial := range []string{"HANDOFF UNVERIFIED", "HANDOFF NOT VERIFIED", "HANDOFF IS NOT VERIFIED", "NOT HANDOFF VERIFIED"} {
		if strings.Contains(words, " "+denial+" ") {
			return NoVerdict
		}
	}
	for s := range strings.Lines(reply) {
		if statesVerified(s) {
			return Verified
		}
	}
	return NoVerdict
}

func statesVerified(s string) bool {
	before, after, found := strings.Cut(strings.Join(strings.Fields(strings.ToLower(s)), " "), strings.ToLower(string(Verified)))
	if !found || strings.HasPrefix(before, ">") || strings.HasSuffix(before, "~") || strings.Contains(before, "[ ]") {
		return false
	}
	lead := before[strings.LastIndexAny(before, ".!")+1:]
	labels := []string{"", "verdict", "result", "status", "answer", "conclusion", "finalverdict", "myverdict"}
	return slices.Contains(labels, letters(lead)) && !takesBack(after)
}

// takesBack reports whether the rest of the line makes the verdict a question,
// a condition or the subject of a sentence.
func takesBack(after string) bool {
	words := strings.FieldsFunc(after, func(r rune) bool { return !isWordRune(r) })
	gap := after[:len(after)-len(strings.TrimLeftFunc(after, func(r rune) bool { return !isWordRune(r) }))]
	switch {
	case strings.Contains(gap, "?"):
		return true
	case len(words) == 0 || strings.ContainsAny(gap, ".!"):
		return false
	case gap == "":
		return true
	case strings.Trim(gap, ` "'”`) == "":
		prose := !strings.ContainsFunc(strings.Fields(after[len(gap):])[0], func(r rune) bool { return unicode.IsDigit(r) || r == '-' })
		return prose && !slices.Contains([]string{"sentinel", "workspace", "with", "for"}, words[0])
	}
	return slices.Equal(words, []string{"no"}) ||
		slices.Contains([]string{"false", "not", "failed", "pending", "if", "unless", "once", "but", "except", "cannot"}, words[0])
}
