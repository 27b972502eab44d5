package poisson

import (
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/kernel"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A truncatedGreen is the Green's function of Vico, Greengard and Ferrando (J. Comput. Phys. 323, 2016): 1/(4πr) within
// the box's diagonal, and zero beyond. Its Fourier transform is smooth, so samples of that give it to spectral accuracy, on a
// period that holds the box and the diagonal. It is then cut to the padded box. Being even, it needs only cosine transforms.
type truncatedGreen struct {
	// suits is false for another operator than the spectral Laplacian in free space, and for a box
	// so flat or long that the samples would take more memory than the solver.
	suits    bool
	radius   float64
	widths   [3]float64 // of a cell
	samples  [3]int     // of the Fourier transform, from 0 to the Nyquist wavenumber
	modes    [3]int     // of the padded box, likewise
	settings fft.Config
}

// There may be so many samples for each mode, or so many in all.
const samplesPerMode, fewSamples = 8, 1 << 21

func (cfg *Config) truncatedGreen(p *problem, size [3]int) (t truncatedGreen) {
	if cfg.Scheme != Spectral || cfg.Shift != 0 || cfg.Boundaries.count(Free) < len(axes) {
		return t
	}
	t.settings = fft.Config{Kinds: [3]fft.Kind{fft.DCT1, fft.DCT1, fft.DCT1}, Engine: cfg.Engine, Options: cfg.Options}
	t.radius = math.Hypot(math.Hypot(cfg.length(decomp.X), cfg.length(decomp.Y)), cfg.length(decomp.Z)) / p.unit
	samples, modes := 1.0, 1.0
	for _, axis := range axes {
		n := float64(size[axis])
		t.widths[axis], t.modes[axis] = cfg.length(axis)/n/p.unit, len(p.symbols[axis].stiffness)/2+1
		halfPeriod := math.Ceil((n + t.radius/t.widths[axis]) / 2)
		if halfPeriod > schedule.MaxLength/2 {
			return t
		}
		t.samples[axis] = max(kernel.QuickLength(int(halfPeriod))+1, t.modes[axis])
		samples, modes = samples*float64(t.samples[axis]), modes*float64(t.modes[axis])
	}
	t.suits = samples <= max(samplesPerMode*modes, fewSamples)
	return t
}

// sample sets a row of the Fourier transform, divided by the factor of a round trip.
func (t *truncatedGreen) sample(row []float64, i, j, k int) {
	var steps [3]float64
	scale := 1.0
	for axis, n := range t.samples {
		steps[axis], scale = math.Pi/float64(n-1)/t.widths[axis], scale/float64(2*(n-1))
	}
	ky, kz := float64(j)*steps[1], float64(k)*steps[2]
	for n := range row {
		kx, amplitude := float64(i+n)*steps[0], t.radius/2
		if k := math.Sqrt(kx*kx + ky*ky + kz*kz); k > 0 {
			amplitude = math.Sin(k*t.radius/2) / k
		}
		row[n] = 2 * amplitude * amplitude * scale
	}
}

// hostGrid is collective. It returns the grid of the samples, which Go functions fill and read.
func (t *truncatedGreen) hostGrid(g *decomp.Grid) (*decomp.Grid, error) {
	if g.Space() != decomp.Device {
		return g.WithSize(t.samples)
	}
	return decomp.New((*comm.Comm)(access.Group(g)), decomp.Config{Size: t.samples, Procs: g.Procs(), Threads: g.Threads()})
}

// fill is collective over g. needed gives each rank's box of modes.
func (t *truncatedGreen) fill(own *green, g *decomp.Grid, needed func(rank int) decomp.Box) error {
	sampled, err := t.hostGrid(g)
	if err != nil {
		return err
	}
	defer sampled.Close()
	cut := t.settings
	cut.Modes = t.modes
	toPoints, err := fft.New[float64, float64](sampled, cut)
	if err != nil {
		return err
	}
	samples, points, err := toPoints.NewFields()
	if err != nil {
		return err
	}
	if err := samples.EachRow(t.sample); err != nil {
		return err
	}
	if err := toPoints.Forward(points, samples); err != nil {
		return err
	}
	_ = samples.Close() // it cannot fail, and makes room
	t.settings.Physical = points.Pencil()
	toModes, err := fft.New[float64, float64](points.Grid(), t.settings)
	if err != nil {
		return err
	}
	modes, err := decomp.NewField[float64](toModes.SpectralGrid(), toModes.SpectralPencil())
	if err != nil {
		return err
	}
	if err := toModes.Forward(modes, points); err != nil {
		return err
	}
	_ = points.Close()
	return own.collect(modes, needed)
}

// collect is collective. It sends each rank the modes that it needs of a field, line by line. Two ranks may need the same.
func (g *green) collect(modes *decomp.Field[float64], needed func(rank int) decomp.Box) error {
	ranks, layout := access.Group(modes.Grid()), modes.Grid().Layout()
	var outgoing, incoming []decomp.Box
	var out, in comm.Blocks
	for rank := range layout.Ranks() {
		outgoing, incoming = append(outgoing, modes.Box().Intersect(needed(rank))), append(incoming, layout.Box(modes.Pencil(), rank).Intersect(g.box))
		out.Counts, in.Counts = append(out.Counts, outgoing[rank].Len()), append(in.Counts, incoming[rank].Len())
	}
	count := memory.Sum(out.Counts...)
	buffer, err := memory.Make[float64](count + g.box.Len())
	if err := ranks.Agree("poisson", err); err != nil {
		return err
	}
	sent, received := buffer[:0], buffer[count:]
	data, stride := modes.Data(), modes.Strides()[g.axis]
	for _, box := range outgoing {
		eachLine(box, g.axis, func(first [3]int) {
			start := modes.Index(first[0], first[1], first[2])
			for n := range box.Size()[g.axis] {
				sent = append(sent, data[start+n*stride])
			}
		})
	}
	if err := comm.Alltoallv((*comm.Comm)(ranks), received, in, sent, out); err != nil {
		return err
	}
	for _, box := range incoming {
		n := box.Size()[g.axis]
		eachLine(box, g.axis, func(first [3]int) {
			g.set(first, received[:n])
			received = received[n:]
		})
	}
	return nil
}
