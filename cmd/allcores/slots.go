package main

// This file decides how many jobs run at once: by -j, by the CPUs, and by make's jobserver.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/jobserver"
	"github.com/allcores/allcores/cmd/allcores/internal/slurm"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A jobCount is the value of -j. The zero jobCount was not given.
type jobCount struct {
	limit job.Limit
	// If share is set, the count is that share of the CPUs, plus offset.
	share  float64
	offset int
}

func (c *jobCount) UnmarshalText(text []byte) error {
	written := string(text)
	*c = jobCount{}
	if number, isShare := strings.CutSuffix(written, "%"); isShare {
		percent, err := strconv.ParseFloat(number, 64)
		if err != nil || !(percent > 0) {
			return fmt.Errorf("%q is not a share of the CPUs, such as 50%%", text)
		}
		c.share = percent / 100
		return nil
	}
	if offset, err := strconv.ParseInt(written, 10, 16); err == nil && strings.ContainsAny(written[:1], "+-") {
		*c = jobCount{share: 1, offset: int(offset)}
		return nil
	}
	return c.limit.UnmarshalText(text)
}

func (c jobCount) isGiven() bool { return c != jobCount{} }

func (c jobCount) limitFor(cpus int) job.Limit {
	if c.share == 0 {
		return c.limit
	}
	const roundingError = 1e-9
	wanted := math.Ceil(c.share*float64(cpus)-roundingError) + float64(c.offset)
	return job.Limit(max(1, min(wanted, job.MaxSlots)))
}

// sharingFlags say how run's jobs share the CPUs with what they start.
type sharingFlags struct {
	Threads        count           `help:"Tell each job to use N threads. The default -j is then divided by N." placeholder:"N"`
	Jobserver      bool            `help:"Let make, ninja, cargo and allcores inside the jobs share -j."`
	JobserverStyle jobserver.Style `help:"The kind of jobserver: pipe or fifo (default: fifo, unless make is older than 4.4)." enum:",pipe,fifo" default:"" placeholder:"STYLE"`
}

// withPool calls use with the pool that the flags ask for. No input may have been read before, since the program may
// have to start anew to get its quota.
func (f jobFlags) withPool(h *host, con *ui.Console, sharing sharingFlags, use func(*job.Pool) error) error {
	place := f.placement()
	if err := h.PreparePlacement(place); err != nil {
		return err
	}
	cpus := place.Budget().Workers()
	if given := slurm.GivenCPUs(); given > 0 {
		cpus = min(given, cpus)
	}
	threads := max(1, int(sharing.Threads))

	limit := f.Jobs.limitFor(cpus)
	var tokens *jobserver.Client
	if !f.Jobs.isGiven() {
		var shared int
		tokens, shared = joinMake(h, con)
		limit = job.Limit(min(job.MaxSlots, max(1, cmp.Or(shared, cpus)/threads)))
	}
	if sharing.Jobserver && tokens == nil {
		var scratch store.TempDir
		defer scratch.Remove() //nolint:errcheck // A later run sweeps up what is left.
		var err error
		tokens, err = sharing.serve(h, limit, &scratch)
		if err != nil {
			return fmt.Errorf("--jobserver: %w", err)
		}
	}

	return h.inPool(limit, place, func(pool *job.Pool) error {
		if pool.Shortage != nil {
			con.NoteShortage(*pool.Shortage)
		}
		pool.CPUsPerSlot = threads
		if tokens != nil {
			pool.Tokens = tokens
			defer tokens.Close()
		}
		return use(pool)
	})
}

// joinMake returns a client of the jobserver that this process runs under, and its limit if that is known.
func joinMake(h *host, con *ui.Console) (tokens *jobserver.Client, jobs int) {
	offer := jobserver.ParseOffer(os.Getenv("MAKEFLAGS"))
	if offer.Auth == "" {
		offer = jobserver.ParseOffer(os.Getenv("CARGO_MAKEFLAGS"))
	}
	if offer.Auth == "" {
		return nil, 0
	}
	tokens, err := jobserver.Connect(offer)
	if err != nil {
		con.NoteJobserverUnusable(err)
		return nil, 0
	}
	h.onSuddenExit.Store(new(tokens.Close))
	return tokens, offer.Jobs
}

func (f sharingFlags) serve(h *host, limit job.Limit, scratch *store.TempDir) (*jobserver.Client, error) {
	if limit == job.Auto {
		return nil, errors.New("it needs a fixed number of jobs, and not -j auto")
	}
	style := f.JobserverStyle
	if style == "" {
		version, _ := job.Output(h.ctx, h.fresh, "", "make", "--version") // There may be no make.
		style = jobserver.StyleFor(string(version))
	}
	offer, err := jobserver.Serve(int(limit), style, scratch, passToJobs)
	if err != nil {
		return nil, err
	}
	if err := h.announce(offer); err != nil {
		return nil, err
	}
	return jobserver.Connect(offer)
}
