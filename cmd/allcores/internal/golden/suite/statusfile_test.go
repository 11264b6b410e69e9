package suite

import "testing"

func FuzzAStatusFileReadsBackTheSame(f *testing.F) {
	f.Add("exit 0\n\nfile a.o\nexecutable bin/a%20b\nflaky\n", false)
	f.Add("signal 11\r\nlink l\r\ndeleted gone\r\n", false)
	f.Add("exit 1\nstdout 4 06567c16a1de182538d12e73f626d650\nfile 2 12d53ded931d2f61f030705d845cb5fd a.o\n", true)
	f.Add("<<<<<<< HEAD\nexit 0\n=======\nexit 1\n>>>>>>> other\n", false)
	f.Fuzz(func(t *testing.T, content string, hashOnly bool) {
		outcome, isWhole := parseStatus("input", content, hashOnly)
		if !isWhole {
			return
		}
		written := formatStatus(outcome, nil, hashOnly)
		again, isWhole := parseStatus("input", string(written), hashOnly)
		if !isWhole || again.Digest() != outcome.Digest() {
			t.Errorf("%q was written as %q, which reads as %+v", content, written, again)
		}
	})
}
