package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"lernie/tests/mock"
)

func init() { scenarios["modify"] = modify }

// modify times attempts on 10,000 files, from the model's first reply to
// the next attempt or the exit. The model and the check take no time to speak of,
// and the check leaves a file behind.
func modify(l *lab) {
	const attempts = 8
	l.project(func(request *mock.Request) mock.Reply {
		if turn := request.Turn(); turn%2 == 0 {
			return mock.Bash(fmt.Sprintf("echo attempt %d >>d3/d4/f5.txt; echo 'package d' >d7/d7/new.go; echo '{}' >d9/new.json", turn/2+1))
		}
		return mock.Say("done")
	})
	must(os.WriteFile(l.Home+"/.gitconfig", []byte("[user]\nname = bench\nemail = bench@localhost\n"), 0o600))
	check := fmt.Sprintf(`: >by-product; [[ $(<d3/d4/f5.txt) == *"attempt %d" ]]`, attempts)
	var failed, passed, starts []float64
	for range 5 {
		seen, began := len(l.model.Requests()), time.Now()
		summary := l.lernie("modify", "app", "change it", "--check", check, "--allow", "d3,d7,d9", "--retries", fmt.Sprint(attempts-1))
		ended, requests := time.Now(), l.model.Requests()[seen:]
		expect(strings.HasPrefix(summary, "committed 3 files") && len(requests) == 2*attempts, "the attempts did not go as scripted: "+summary)
		for between := gaps(requests); len(between) >= 2; between = between[2:] {
			failed = append(failed, between[0]+between[1])
		}
		last := requests[len(requests)-1]
		passed = append(passed, ms(last.Arrived.Sub(requests[len(requests)-2].Answered())+ended.Sub(last.Answered())))
		starts = append(starts, ms(requests[0].Arrived.Sub(began)))
	}
	l.atMost("modify on 10,000 files: an attempt that fails, with its edit and its revert", median(failed), 150, "ms")
	l.atMost("modify on 10,000 files: an attempt that passes, with its commit and the exit", median(passed), 150, "ms")
	l.note("  once, before the first attempt: the checkout and the baseline", median(starts), "ms")
}
