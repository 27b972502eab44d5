package bench

import (
	"cmp"
	"fmt"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/internal/tool/kinds"
	"github.com/pencilfft/pencil/transpose"
)

// FFTConfig holds the settings of [FFT]. All but Kind are those of [fft.Config].
// It is a plain value, which goroutines may share.
type FFTConfig struct {
	// Kind is one of r2c, c2c, dct1 to dct4, dst1 to dst4 and none, or one for each
	// axis, as in "r2c,dct2,c2c". Empty means r2c.
	Kind                  string
	Physical              decomp.Pencil
	Engine                fft.Engine
	Modes                 [3]int
	InPlace, DestroyInput bool
}

// FFT times a forward and a scaled backward transform, beside four streaming
// copies of the field. It checks the forward values against direct sums.
func FFT(c *comm.Comm, cfg Config, own FFTConfig) (Result, error) {
	transform, err := kinds.Parse(cmp.Or(own.Kind, "r2c"), own.Physical)
	if err != nil {
		err = fmt.Errorf("bench: %w", err)
	}
	if err := (*communicator.Group)(c).Agree("bench", err, communicator.Setting{Name: "the transform", Value: transform}); err != nil {
		return Result{}, err
	}
	base := fft.Config{
		Kinds: transform.Axes, Physical: own.Physical, Scale: fft.ScaleBackward, Engine: own.Engine,
		Modes: own.Modes, InPlace: own.InPlace, DestroyInput: own.DestroyInput,
	}
	// A transform's passes store into its own work arrays, wherever the fields are.
	b := benchmark{name: "fft", shared: func(m transpose.Method) bool { return m == transpose.Offload }}
	switch transform.Types {
	case kinds.RealToComplex:
		b.double, b.single = newPairs[float64, complex128, complex128](base), newPairs[float32, complex64, complex64](base)
	case kinds.ComplexToComplex:
		b.double, b.single = newPairs[complex128, complex128, complex128](base), newPairs[complex64, complex64, complex64](base)
	case kinds.RealToReal:
		b.double, b.single = newPairs[float64, float64, complex128](base), newPairs[float32, float32, complex64](base)
	}
	return b.measure(c, cfg)
}

// A pair is a plan with the fields that go forward and back through it.
type pair[P, S decomp.Elem] struct {
	plan    *fft.Plan[P, S]
	points  known.Batch[P]
	modes   known.Batch[S]
	signal  *known.Signal
	inPlace bool
}

// newPairs returns what makes the trial with its baseline. F is the type of a Fourier spectrum of the same points.
func newPairs[P, S, F decomp.Elem](own fft.Config) func(*decomp.Grid, Config) (*trial, error) {
	return func(g *decomp.Grid, cfg Config) (*trial, error) {
		t, points, err := newPair[P, S](g, cfg, own)
		switch fourier := own; {
		case err != nil || !aloneOnCard(g):
		case own.Kinds != [3]fft.Kind{}:
			fourier.Kinds = [3]fft.Kind{}
			var other *trial
			if other, _, err = newPair[P, F](g, cfg, fourier); err == nil {
				t.againstFourier(other)
			}
		case own.Modes == [3]int{} && own.Physical == decomp.X:
			err = againstCuFFT(t, points, false)
		}
		return t, err
	}
}

func newPair[P, S decomp.Elem](g *decomp.Grid, cfg Config, own fft.Config) (t *trial, points known.Batch[P], err error) {
	own.Batch, own.Options = cfg.Batch, cfg.Options
	p := &pair[P, S]{points: make(known.Batch[P], cfg.Batch), modes: make(known.Batch[S], cfg.Batch), inPlace: own.InPlace}
	arrays := cfg.Batch
	if !own.InPlace && own.Modes == [3]int{} { // else the spectrum may take next to nothing
		arrays *= 2
	}
	p.plan, err = access.PlanBeside[P]("bench", g, arrays, answerBytes(g), func() (*fft.Plan[P, S], error) { return fft.New[P, S](g, own) })
	if err != nil {
		return nil, nil, err
	}
	for n := range cfg.Batch {
		if p.points[n], p.modes[n], err = p.plan.NewFields(); err != nil {
			return nil, nil, err
		}
	}
	if err := checkAnswerRoom(g); err != nil {
		return nil, nil, err
	}
	p.signal = known.NewSignal(g.Size(), own, number.IsReal[P]())
	p.points.Fill(p.signal.Physical)
	t = &trial{
		plans: []plan{p.plan}, run: p.run, check: p.check, tolerance: known.Tolerance[P](),
		baseline: p.floor().on(g), baselineFirst: g.Space() != decomp.Device,
		report: func(r *Result, baselineMS float64) error {
			r.FloorMS = baselineMS
			return nil
		},
	}
	return t, p.points, nil
}

func (p *pair[P, S]) run() error {
	if err := p.plan.ForwardBatch(p.modes, p.points); err != nil {
		return err
	}
	return p.plan.BackwardBatch(p.points, p.modes)
}

// floor copies the points out and back twice. It takes no memory of its own, so
// in place it copies half of the field over the other half, twice as often.
func (p *pair[P, S]) floor() *copies {
	floor := &copies{streaming: true}
	for n := range p.points {
		a, b, trips := access.Of(p.points[n]).Array, access.Of(p.modes[n]).Array, 2
		if p.inPlace {
			half := len(a) / 128 * 64 // whole values, on a cache line
			a, b, trips = a[:half], a[half:], 4
		}
		for range trips {
			floor.add(b, a)
			floor.add(a, b)
		}
	}
	return floor
}

// check starts afresh, since rounding error has built up over the timed runs.
func (p *pair[P, S]) check() (float64, error) {
	p.modes.Fill(known.Poison)
	p.points.Fill(p.signal.Physical)
	if err := p.plan.ForwardBatch(p.modes, p.points); err != nil {
		return 0, err
	}
	forward, err := p.modes.Distance(p.signal.Spectral)
	if err != nil {
		return 0, err
	}
	if !p.inPlace {
		p.points.Fill(known.Poison)
	}
	if err := p.plan.BackwardBatch(p.points, p.modes); err != nil {
		return 0, err
	}
	backward, err := p.points.Distance(p.signal.Physical)
	return max(forward, backward), err
}
