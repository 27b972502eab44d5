package stress

import (
	"fmt"
	"slices"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/transpose"
)

const mostBatch = 3

func (b bed) drawTask() (*task, error) {
	type maker = func(bed) (*task, error)
	transposes := []maker{newTranspose[float32], newTranspose[float64], newTranspose[complex64], newTranspose[complex128]}
	halos := []maker{newHalo[float32], newHalo[float64], newHalo[complex128]}
	kinds := [][]maker{transposes, transposes, halos, {drawTransform}, {drawTransform}, {drawTransform}, {newAlltoallv}}
	if size := b.grid.Size(); slices.Max(size[:]) >= MinMaxSize {
		kinds = append(kinds, []maker{newSolve[float32], newSolve[float64]})
	}
	if !b.cfg.Device {
		kinds = append(kinds, []maker{newBricks[float32], newBricks[complex128]})
	}
	return pick(b.draw, pick(b.draw, kinds...)...)(b)
}

func (b bed) drawPencil() decomp.Pencil { return pick(b.draw, decomp.X, decomp.Y, decomp.Z) }

func (b bed) drawBatch() int { return pick(b.draw, 1, 1, 1, 2, mostBatch) }

func (b bed) drawEngine() fft.Engine {
	if b.oneIn(4) && !b.cfg.Device {
		return fft.Portable
	}
	return fft.Auto
}

// drawFields allocates fields that may differ in their ghosts and memory space.
func drawFields[T decomp.Elem](b bed, g *decomp.Grid, p decomp.Pencil, count int) (fields known.Batch[T], err error) {
	fields = make(known.Batch[T], count)
	for n := range fields {
		var cfg decomp.FieldConfig
		if b.oneIn(3) {
			cfg.Ghosts = [3]int{b.IntN(3), b.IntN(3), b.IntN(3)}
		}
		if b.oneIn(4) && !b.keepSpace {
			cfg.Space = pick(b.draw, decomp.Heap, decomp.Shared)
		}
		if fields[n], err = decomp.NewFieldWith[T](g, p, cfg); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// salted makes an answer differ from those of other tasks and rounds, so that stale data shows.
func salted(answer known.Answer, salt int) known.Answer {
	return func(field, i, j, k int) complex128 { return answer(field+mostBatch*salt, i, j, k) }
}

// A flow says what a task's destination must hold, given what its source holds.
type flow[D, S decomp.Elem] struct {
	dst          known.Batch[D]
	src          known.Batch[S]
	result, data known.Answer
	tolerance    float64
}

func (f flow[D, S]) task(plan fmt.Stringer, do func() error, start func() (transpose.Request, error)) *task {
	return &task{name: plan.String(), fill: f.fill, do: do, start: func() (request, error) { return start() }, check: f.check}
}

func (f flow[D, S]) fill(salt int) error {
	f.dst.Fill(known.Poison) // first, as it may share the source's storage
	f.src.Fill(salted(f.data, salt))
	return nil
}

func (f flow[D, S]) check(salt int) error {
	distance, err := f.dst.Distance(salted(f.result, salt))
	if err == nil && !(distance <= f.tolerance) { // so that NaN fails too
		return fmt.Errorf("wrong values: the relative error is %.3g, above %g", distance, f.tolerance)
	}
	return err
}

func newTranspose[T decomp.Elem](b bed) (*task, error) {
	from := b.drawPencil()
	to := (from + decomp.Pencil(1+b.IntN(2))) % 3
	cfg := transpose.Config{Options: b.drawOptions(), Batch: b.drawBatch(), InFlight: b.IntN(3)}
	plan, err := transpose.New[T](b.grid, from, to, cfg)
	if err != nil {
		return nil, err
	}
	f := flow[T, T]{result: known.Noise, data: known.Noise}
	if f.src, err = drawFields[T](b, b.grid, from, cfg.Batch); err != nil {
		return nil, err
	}
	if f.dst, err = drawFields[T](b, b.grid, to, cfg.Batch); err != nil {
		return nil, err
	}
	return f.task(plan,
		func() error { return plan.DoBatch(f.dst, f.src) },
		func() (transpose.Request, error) { return plan.StartBatch(f.dst, f.src) }), nil
}

func drawTransform(b bed) (*task, error) {
	cfg := fft.Config{
		Physical: pick(b.draw, decomp.X, decomp.Z), Scale: fft.ScaleBackward, Engine: b.drawEngine(),
		Batch: b.drawBatch(), InPlace: b.oneIn(4), DestroyInput: b.oneIn(3), Options: b.drawOptions(),
	}
	periodic := b.oneIn(2)
	for axis, n := range b.grid.Size() {
		if kind := fft.Kind(b.IntN(int(fft.None) + 1)); !periodic && !b.oneIn(3) && (kind != fft.DCT1 || n > 1) {
			cfg.Kinds[axis] = kind
		}
		if cfg.Kinds[axis] == fft.Fourier && b.oneIn(5) {
			cfg.Modes[axis] = 1 + b.IntN(n)
		}
	}
	type maker = func(bed, fft.Config) (*task, error)
	makers := []maker{newTransform[complex128, complex128], newTransform[complex64, complex64]}
	if slices.Contains(cfg.Kinds[:], fft.Fourier) {
		makers = append(makers, newTransform[float64, complex128], newTransform[float32, complex64])
	} else {
		makers = append(makers, newTransform[float64, float64], newTransform[float32, float32])
	}
	return pick(b.draw, makers...)(b, cfg)
}

// newTransform goes either way from known values, so that no mistake can cancel another.
func newTransform[P, S decomp.Elem](b bed, cfg fft.Config) (*task, error) {
	plan, err := fft.New[P, S](b.grid, cfg)
	if err != nil {
		return nil, err
	}
	points, modes, err := drawPairs(b, plan, cfg)
	if err != nil {
		return nil, err
	}
	signal := known.NewSignal(b.grid.Size(), cfg, number.Narrow[P](1i) == 0)
	ways := []*task{
		flow[S, P]{modes, points, signal.Spectral, signal.Physical, known.Tolerance[P]()}.task(plan,
			func() error { return plan.ForwardBatch(modes, points) },
			func() (fft.Request, error) { return plan.StartForwardBatch(modes, points) }),
		flow[P, S]{points, modes, signal.Physical, signal.Spectral, known.Tolerance[P]()}.task(plan,
			func() error { return plan.BackwardBatch(points, modes) },
			func() (fft.Request, error) { return plan.StartBackwardBatch(points, modes) }),
	}
	ways[0].name += ", forward"
	ways[1].name += ", backward"
	t := new(task)
	t.fill = func(salt int) error {
		way := pick(b.draw, ways...)
		t.name, t.do, t.start, t.check = way.name, way.do, way.start, way.check
		return way.fill(salt)
	}
	return t, nil
}

func drawPairs[P, S decomp.Elem](b bed, plan *fft.Plan[P, S], cfg fft.Config) (points known.Batch[P], modes known.Batch[S], err error) {
	if !cfg.InPlace {
		if points, err = drawFields[P](b, b.grid, cfg.Physical, cfg.Batch); err == nil {
			b.keepSpace = b.keepSpace || cfg.DestroyInput && b.grid.Space() == decomp.Shared // peers work in the spectrum
			modes, err = drawFields[S](b, plan.SpectralGrid(), plan.SpectralPencil(), cfg.Batch)
		}
		return points, modes, err
	}
	points, modes = make(known.Batch[P], cfg.Batch), make(known.Batch[S], cfg.Batch)
	for n := 0; n < cfg.Batch && err == nil; n++ {
		points[n], modes[n], err = plan.NewFields()
	}
	return points, modes, err
}
