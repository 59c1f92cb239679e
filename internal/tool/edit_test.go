package tool

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

func TestEditChangesOnlyWhatMatched(t *testing.T) {
	t.Parallel()
	d := newDesk(t, nil)
	for _, each := range []struct {
		before, old, new, after string
		all                     bool
	}{
		{before: "\uFEFFone\r\ntwo\r\nthree\r\n", old: "one\ntwo\n", new: "1\n1.5\n2\n", after: "\uFEFF1\r\n1.5\r\n2\r\nthree\r\n"},
		{before: "a\r\nb", old: "b", new: "b\nc", after: "a\r\nb\r\nc"},
		{before: "a\nb\r\nc\nd\r\n", old: "a\nb\nc\nd", new: "a\nb\nC\nd", after: "a\nb\r\nC\nd\r\n"},
		{before: "a\r\nb\r\n", old: "\nb", new: "", after: "a\r\n"},
		{before: "a\r\nb\r\n", old: "\r\n", new: "\n", all: true, after: "a\nb\n"},
		{before: "a\nb\n", old: "a\r\nb", new: "c\r\nd", after: "c\nd\n"},
		{before: "aaa\r\na", old: "a", new: "aa", all: true, after: "aaaaaa\r\naa"},
		{before: "caf\xe9 \xa3\n", old: "café", new: "thé", after: "th\xe9 \xa3\n"},
		{before: "\x81 a \xe9", old: "a", new: "b", after: "\x81 b \xe9"},
		{before: "é \xff a", old: "a", new: "$1", after: "é \xff $1"},
		{before: "\xff\xfea\x00\r\x00\n\x00", old: "a\n", new: "é\n\n", after: "\xff\xfe\xe9\x00\r\x00\n\x00\r\x00\n\x00"},
	} {
		d.put("f", each.before)
		d.ok("edit_file", asJSON(editInput{"f", each.old, &each.new, each.all}))
		d.holds("f", each.after)
	}
}

// An edit of a file with any endings is the plain edit of what read_file shows.
func TestEditIsAPlainReplacement(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	words := func(most int) (s string) {
		for range random.IntN(most) {
			s += []string{"a", "b", "é", "è", "\n", " "}[random.IntN(6)]
		}
		return s
	}
	applied := 0
	for range 5000 {
		plain, change := words(25), edit{"a" + words(3), words(5), random.IntN(2) == 0}
		if random.IntN(2) == 0 {
			change.old = "\n" + words(3)
		}
		ending := []string{"\n", "\r\n"}[random.IntN(2)]
		save := func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", ending) }
		plain = "#\n" + plain // so that there is an ending to go by
		got, _, err := change.apply(save(plain))
		first, last := strings.Index(plain, change.old), strings.LastIndex(plain, change.old)
		if wantErr := first < 0 || first != last && !change.all; wantErr != (err != nil) {
			t.Fatalf("%+v on %q: the error is %v", change, plain, err)
		}
		if want := save(strings.ReplaceAll(plain, change.old, change.new)); err == nil && got != want {
			t.Fatalf("%+v on %q gave %q, want %q", change, save(plain), got, want)
		} else if err == nil {
			applied++
		}
	}
	if applied < 500 {
		t.Fatalf("only %d edits applied", applied)
	}
}

func TestEditSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	const code = "func f() {\n\tx := compute(1)\n\treturn x\n}\n\nfunc g() {\n\treturn x\n}\n// aaa\n"
	d := newDesk(t, map[string]string{"f": code, "latin": "caf\xe9", "bin": "a\x00"})
	for old, why := range map[string]string{
		"return x":                          "at lines 3, 7; add the lines around it",
		"aa":                                "more than once",
		"    x := compute(1)\n    return x": "other whitespace; copy it exactly from the closest text:\n2\t\tx := compute(1)\n3\t\treturn x\n",
		"func f() {\n\tx := 2":              "1\tfunc f() {\n2\t\tx := compute(1)\n",
		"x := compute(2)":                   "2\t\tx := compute(1)\n",
		"6\tfunc g() {":                     "leave out the line numbers",
		"nothing like this":                 "read the file again",
		"":                                  `"old" is missing`,
		"NEW":                               "are the same",
	} {
		d.refuses("edit_file", asJSON(editInput{Path: "f", Old: old, New: new("NEW")}), why)
	}
	d.refuses("edit_file", `{"path":"f","old":"func h","new":"func g"}`, "may be made already")
	d.refuses("edit_file", `{"path":"f","old":"func f"}`, `"new" is missing`)
	d.refuses("edit_file", `{"path":"latin","old":"caf","new":"茶"}`, "lacks a character")
	d.refuses("edit_file", `{"path":"bin","old":"a","new":"b"}`, "binary")
	d.refuses("edit_file", `{"path":"gone","old":"a","new":"b"}`, "does not exist")
	d.must(os.Truncate(d.at("bin"), 1<<40))
	d.refuses("edit_file", `{"path":"bin","old":"a","new":"b"}`, "limit is 32 MiB")
	d.holds("f", code)
}

func TestWritesKeepModesAndSymlinks(t *testing.T) {
	t.Parallel()
	d := newDesk(t, map[string]string{"deep/er/run.sh": "a"})
	d.must(errors.Join(os.Chmod(d.at("deep/er/run.sh"), 0o751), os.Symlink("deep/er/run.sh", d.at("link")),
		os.Symlink("deep/er", d.at("er")), os.Symlink("made/later", d.at("dangling"))))
	d.gives("write_file", `{"path":"link","content":"b\r\n"}`, "replaced link (3 B)")
	d.gives("edit_file", `{"path":"link","old":"b","new":"c"}`, "edited link at line 1")
	d.holds("deep/er/run.sh", "c\r\n")
	if info, err := os.Stat(d.at("deep/er/run.sh")); err != nil || info.Mode() != 0o751 {
		t.Fatalf("the file is now %v: %v", info, err)
	}
	if info, err := os.Lstat(d.at("link")); err != nil || info.Mode().Type() != fs.ModeSymlink {
		t.Fatalf("the link is now %v: %v", info, err)
	}
	d.gives("write_file", `{"path":"dangling","content":""}`, "created dangling (0 B)")
	d.ok("write_file", `{"path":"er/../é x","content":"up"}`)
	d.gives("search", `{}`, "deep/er/run.sh\ndeep/é x\nmade/later\n")
	d.refuses("write_file", `{"path":"link"}`, `"content" is missing`)
	d.refuses("write_file", `{"path":"deep","content":""}`, "is a directory")
	d.refuses("write_file", `{"path":"new/","content":""}`, "names a folder")
}

func TestNoReaderSeesPartOfAWrite(t *testing.T) {
	t.Parallel()
	versions := []string{strings.Repeat("a", 200<<10), strings.Repeat("b", 100<<10)}
	d := newDesk(t, map[string]string{"f": versions[0]})
	written := make(chan error, 1)
	go func() {
		var err error
		for i := range 20 {
			err = errors.Join(err, replaceFile(d.at("f"), []byte(versions[i%2])))
		}
		written <- err
	}()
	for len(written) == 0 {
		if seen, err := os.ReadFile(d.at("f")); string(seen) != versions[0] && string(seen) != versions[1] {
			t.Fatalf("a reader saw %d bytes: %v", len(seen), err)
		}
	}
	d.must(<-written)
}
