package bench

import (
	"slices"
	"time"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/transpose"
)

// An automatic number of repeats fills timeToFill, within these bounds.
const (
	timeToFill    = time.Second
	fewestRepeats = 5
	mostRepeats   = 1000
)

// time runs the trial, and fills in the result's times and counters.
func (t *trial) time(c *comm.Comm, repeats int, r *Result) error {
	work := []func() error{t.run}
	if t.baseline != nil {
		work = []func() error{t.baseline, t.run} // run goes last, so that its output is left to check
	}
	// The first run touches every page. The second is like the rest.
	warmUp, err := timeInTurn(c, 2, work...)
	if err != nil {
		return err
	}
	if repeats == 0 {
		fits := milliseconds(timeToFill) / warmUp[len(work)-1][0]
		repeats = int(min(max(fits, fewestRepeats), mostRepeats))
	}

	before := t.counters()
	parts := make([]Parts, 0, repeats)
	times, err := t.sample(c, repeats, divided(c, t.run, &parts))
	if err == nil && r.Space != decomp.Device {
		r.Parts, err = medianParts(c, parts)
	}
	if err != nil {
		return err
	}
	runs := times[len(work)-1]
	r.Repeats, r.MedianMS, r.MinMS, r.MaxMS = repeats, runs.median(), runs[0], runs[repeats-1]
	r.LowerQuartileMS, r.UpperQuartileMS = number.Quantile(runs, 0.25), number.Quantile(runs, 0.75)
	r.SpreadMS = r.UpperQuartileMS - r.LowerQuartileMS
	if err := t.reportCounters(c, before, r); err != nil || t.report == nil {
		return err
	}
	return t.report(r, times[0].median())
}

// sample returns the baseline's times, if there is one, and then those of run.
func (t *trial) sample(c *comm.Comm, repeats int, run probe) ([]samples, error) {
	switch {
	case t.baseline == nil:
		return sampleInTurn(c, repeats, run)
	case !t.baselineFirst:
		return sampleInTurn(c, repeats, timed(t.baseline), run)
	}
	baseline, err := timeInTurn(c, repeats, t.baseline)
	if err != nil {
		return nil, err
	}
	runs, err := sampleInTurn(c, repeats, run)
	return append(baseline, runs...), err
}

func (t *trial) counters() (sum transpose.Counters) {
	for _, p := range t.plans {
		n := p.Counters()
		sum.Messages += n.Messages
		sum.Bytes += n.Bytes
		sum.Pack += n.Pack
		sum.Wire += n.Wire
		sum.Unpack += n.Unpack
	}
	return sum
}

// reportCounters also gives every rank the same set-up time, scratch and threads.
func (t *trial) reportCounters(c *comm.Comm, before transpose.Counters, r *Result) error {
	after, scratch := t.counters(), 0
	for _, p := range t.plans {
		scratch += p.ScratchBytes()
	}
	mean := func(total time.Duration) float64 { return milliseconds(total) / float64(r.Repeats) }
	most := []float64{
		mean(after.Pack - before.Pack), mean(after.Wire - before.Wire), mean(after.Unpack - before.Unpack),
		r.SetupMS, float64(scratch), float64(r.Threads),
	}
	if err := comm.Allreduce(c, most, most, comm.Max); err != nil {
		return err
	}
	r.PackMS, r.WireMS, r.UnpackMS, r.SetupMS, r.ScratchBytes, r.Threads = most[0], most[1], most[2], most[3], int(most[4]), int(most[5])

	sent := []int64{after.Messages - before.Messages, after.Bytes - before.Bytes}
	err := comm.Allreduce(c, sent, sent, comm.Sum)
	r.Messages, r.Bytes = sent[0]/int64(r.Repeats), sent[1]/int64(r.Repeats)
	return err
}

// samples are measurements in rising order.
type samples []float64

func (s samples) median() float64 { return number.Quantile(s, 0.5) }

// timeInTurn returns the slowest rank's times for each piece of work. They
// alternate, since a machine's speed drifts.
func timeInTurn(c *comm.Comm, repeats int, work ...func() error) ([]samples, error) {
	probes := make([]probe, len(work))
	for i, run := range work {
		probes[i] = timed(run)
	}
	return sampleInTurn(c, repeats, probes...)
}

// A probe does some work and returns one figure about it.
type probe func() (float64, error)

func timed(run func() error) probe {
	return func() (float64, error) {
		start := time.Now()
		err := run()
		return milliseconds(time.Since(start)), err
	}
}

// sampleInTurn returns, for each probe, the largest of the ranks' figures in each repeat.
func sampleInTurn(c *comm.Comm, repeats int, probes ...probe) ([]samples, error) {
	all := make([]float64, len(probes)*repeats)
	for repeat := range repeats {
		for i, sample := range probes {
			// A rank that waited long in the first barrier is asleep, and leaves it late.
			err := c.Barrier()
			if err == nil {
				err = c.Barrier()
			}
			if err == nil {
				all[i*repeats+repeat], err = sample()
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if err := comm.Allreduce(c, all, all, comm.Max); err != nil {
		return nil, err
	}
	var each []samples
	for figures := range slices.Chunk(all, repeats) {
		slices.Sort(figures)
		each = append(each, figures)
	}
	return each, nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
