package tests

import (
	"bytes"
	"image"
	"image/png"
	"testing"
)

func TestFileToolsWorkOnTheAgentsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, obeyCalls)
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	w.write("shot.png", picture.String())
	results, _ := w.makeCalls(
		`printf '\xef\xbb\xbfone\r\ntwo\r\nthree\r\n' > run.bat; chmod +x run.bat; echo '*.log' > .gitignore; echo 2 > a.log`,
		`edit_file {"path":"run.bat","old":"one\ntwo","new":"1\n1.5\n2"}`,
		`write_file {"path":"new/é x.txt","content":"2\n"}`,
		`read_file {"path":"run.bat","limit":2}`,
		`search {"pattern":"^2$"}`,
		`read_file {"path":"`+w.path("shot.png")+`"}`,
	)
	allSucceed(t, results...)
	equal(t, "the read", results[3].Text, "1\t1\n2\t1.5\n[lines 1-2 of 4; go on with offset 3]")
	equal(t, "the search", results[4].Text, "new/é x.txt:1:2\nrun.bat:3:2\n")
	equal(t, "the images sent", results[5].Images, 1)

	files := "agents/" + w.status("@").ID + ":files"
	equal(t, "the edited file", w.git("show", files+"/run.bat"), "\uFEFF1\r\n1.5\r\n2\r\nthree")
	equal(t, "the snapshot", w.git("-c", "core.quotePath=false", "ls-tree", "-r", "--format=%(objectmode) %(path)", files),
		"100644 .gitignore\n100644 new/é x.txt\n100755 run.bat")
}

func TestSandboxFollowsAFolderThatIsMadeAnew(t *testing.T) {
	t.Parallel()
	w := fencedWorld(t)
	run := w.start("prompt", "ws", "mkdir ~/.cache/began; until [ -e "+w.path("gone")+" ]; do sleep 0.01; done\ntouch a\n"+writeCall("b"))
	w.awaitPath("home/.cache/began")
	w.sh("rm -r ws/agents/* && touch gone")
	run.exits(0)
	allSucceed(t, w.lastRequest().Results()...)
}
