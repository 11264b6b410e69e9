package jobserver_test

import (
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/jobserver"
)

func TestTheLastOfferBeforeTheVariablesCounts(t *testing.T) {
	for makeflags, want := range map[string]jobserver.Offer{
		"":                               {},
		"ks -j4 --jobserver-fds=3,4":     {Auth: "3,4", Jobs: 4},
		` -j --jobserver-auth=fifo:a\ b`: {Auth: "fifo:a b"},
		"--jobserver-auth=3,4 --jobserver-auth=-2,-2 -- X=--jobserver-auth=5,6 -j9": {Auth: "-2,-2"},
	} {
		if got := jobserver.ParseOffer(makeflags); got != want {
			t.Errorf("%q gives %+v", makeflags, got)
		}
	}
}

func TestOnlyAnOldMakeGetsAPipe(t *testing.T) {
	for version, want := range map[string]jobserver.Style{
		"GNU Make 3.81\n": jobserver.Pipe, "GNU Make 4.3\n": jobserver.Pipe, "GNU Make 4.4.1\n": jobserver.FIFO, "": jobserver.FIFO,
	} {
		if got := jobserver.StyleFor(version); got != want {
			t.Errorf("%q gets a %s", version, got)
		}
	}
}

func FuzzAnOfferReplacesAnyOther(f *testing.F) {
	f.Add(`k -j2 --jobserver-auth=3,4 -- A=b\ c`)
	f.Fuzz(func(t *testing.T, makeflags string) {
		offer := jobserver.Offer{Auth: "fifo:/a b", Jobs: 5}
		if got := jobserver.ParseOffer(offer.In(makeflags)); got != offer {
			t.Errorf("%q gives %+v", offer.In(makeflags), got)
		}
	})
}
