package steps_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"lernie/schemas"
	"lernie/steps"
)

func TestAStreamIsWrittenOnceAndCounted(t *testing.T) {
	dir := t.TempDir() + "/agent"
	for _, step := range []int{999, 1000} {
		stream, err := steps.Create(dir, step)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(steps.Path(dir, step)); err != nil {
			t.Fatalf("the stream does not exist before its first event: %v", err)
		}
		stream.Add(schemas.Event{Type: schemas.EventContentDelta, Delta: schemas.Delta{Text: "a\nb"}})
		stream.Add(schemas.Event{Type: schemas.EventEnd})
		if err := stream.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := steps.Create(dir, 1000); !errors.Is(err, fs.ErrExist) {
		t.Errorf("beginning a step twice gave %v", err)
	}
	const want = `{"type":"content_delta","index":0,"delta":{"text_delta":"a\nb"}}` + "\n" + `{"type":"end"}` + "\n"
	if got, err := os.ReadFile(dir + "/1000/response.json"); string(got) != want {
		t.Errorf("the stream is %q, %v", got, err)
	}
	for committed, want := range map[int]int{0: 0, 998: 1000, 1000: 1000, 1005: 1005} {
		if got := steps.Last(dir, committed); got != want {
			t.Errorf("after step %d, the last is %d, want %d", committed, got, want)
		}
	}
	if got := steps.Dir("a", 7); got != "a/007" {
		t.Errorf("step 7 is in %s", got)
	}
}
