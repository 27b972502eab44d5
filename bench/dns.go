package bench

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/transpose"
)

// DNS times the step of examples/dns: four Runge-Kutta stages of a spectral Navier-Stokes solver, in double
// precision with the 2/3 rule. It checks a step of the Taylor-Green vortex against the flow's Taylor series in time.
func DNS(c *comm.Comm, cfg Config) (Result, error) {
	return benchmark{"dns", func(transpose.Method) bool { return false }, newDNS, newDNS}.measure(c, cfg)
}

// A spectralFlow holds the spectra of three vectors: the velocity, and two for the stages' velocities.
type spectralFlow struct {
	state         [9]*decomp.Field[complex128]
	rates         *fft.Fused[float64, complex128]
	viscosity, dt float64
	stage         int
}

func newDNS(g *decomp.Grid, cfg Config) (*trial, error) {
	size := g.Size()
	if cfg.Batch != 1 || cfg.Precision != 64 || slices.Min(size[:]) < 7 {
		return nil, errors.New("bench: dns advances one flow in double precision; leave the batch and the precision, and give at least 7 points along each axis")
	}
	// The step is stable on any mesh, and keeps the series' second order small.
	f := &spectralFlow{viscosity: 1. / 1600, dt: min(1e-4, 1000/math.Pow(float64(slices.Max(size[:])), 2))}
	transform, err := access.PlanBeside[float64]("bench", g, 3, answerBytes(g), func() (*fft.Plan[float64, complex128], error) {
		return fft.New[float64, complex128](g, fft.Config{Dealias: fft.TwoThirds, Scale: fft.ScaleForward, Options: cfg.Options})
	})
	for i := 0; i < len(f.state) && err == nil; i++ {
		f.state[i], err = decomp.NewField[complex128](transform.SpectralGrid(), transform.SpectralPencil())
	}
	if err := cmp.Or(err, transform.Close()); err != nil {
		return nil, err
	}
	f.rates, err = transform.Fuse(fft.Functions[float64, complex128]{
		Inputs: 3, Physical: stresses, Outputs: 5, After: f.advance, Destinations: 9, CUDA: f.onGPU(),
	})
	if err != nil {
		return nil, err
	}
	u, k := known.Batch[complex128](f.state[:3]), transform.Wavenumbers([3]float64{})
	u.Fill(vortexModes(k, f.viscosity, 0))
	t := &trial{plans: []plan{f.rates}, run: f.step, tolerance: 10*f.dt*f.dt + 1e-14, check: func() (float64, error) {
		u.Fill(vortexModes(k, f.viscosity, 0))
		if err := f.step(); err != nil {
			return 0, err
		}
		return u.Distance(vortexModes(k, f.viscosity, f.dt))
	}}
	return t, againstCuFFTPair(t, g)
}

func (f *spectralFlow) step() (err error) {
	for f.stage = 0; f.stage < 4 && err == nil; f.stage++ {
		err = f.rates.Run(f.state[:], f.state[3*min(f.stage, 2):][:3])
	}
	return err
}

// vortexModes returns the amplitudes of [vortexSeries], given the modes' wavenumbers.
func vortexModes(wavenumbers [3][]float64, viscosity, t float64) known.Answer {
	return func(component, i, j, k int) complex128 {
		waves := [3]float64{wavenumbers[0][i], wavenumbers[1][j], wavenumbers[2][k]}
		if math.Abs(waves[0])+math.Abs(waves[1])+math.Abs(waves[2]) > 5 {
			return 0
		}
		cos := func(axis int, n float64) complex128 {
			if math.Round(math.Abs(waves[axis])) != n {
				return 0
			}
			return complex(1-min(n, 1)/2, 0)
		}
		sin := func(axis int, n float64) complex128 { return cos(axis, n) * complex(0, -waves[axis]/n) }
		decay, growth := complex(1-3*viscosity*t, 0), complex(t/8, 0)
		return [...]complex128{
			decay*sin(0, 1)*cos(1, 1)*cos(2, 1) - growth*sin(0, 2)*cos(1, 0)*cos(2, 2),
			-decay*cos(0, 1)*sin(1, 1)*cos(2, 1) - growth*cos(0, 0)*sin(1, 2)*cos(2, 2),
			growth * (cos(0, 2)*cos(1, 0) + cos(0, 0)*cos(1, 2)) * sin(2, 2),
		}[component]
	}
}

// The rest is the example's arithmetic, which it cannot share and stay a whole program on one page.

func stresses(r *fft.Rows[float64]) {
	n := len(r.In[0])
	v, w, xx, xy, xz, yy, yz := r.In[1][:n], r.In[2][:n], r.Out[0][:n], r.Out[1][:n], r.Out[2][:n], r.Out[3][:n], r.Out[4][:n]
	for i, u := range r.In[0] {
		v, w := v[i], w[i]
		xx[i], xy[i], xz[i], yy[i], yz[i] = u*u-w*w, u*v, u*w, v*v-w*w, v*w
	}
}

func (f *spectralFlow) advance(r *fft.Rows[complex128]) {
	stage := f.stage
	n, ky, kz, nu, reach := len(r.Kx), r.Ky, r.Kz, f.viscosity, f.dt*[...]float64{0.5, 0.5, 1, 1. / 6}[stage]
	now, next := r.Out[3*min(stage, 2):], r.Out[[...]int{3, 6, 6, 0}[stage]:]
	for c := 0; c < 3 && stage >= 2; c++ {
		u, sum := r.Out[c][:n], r.Out[3+c][:n]
		for i, z := range now[c][:n] {
			if stage == 2 {
				sum[i] += z + z
			} else {
				u[i] = by(1./3, sum[i]+z-u[i])
			}
		}
	}
	xx, xy, xz, yy, yz := r.In[0][:n], r.In[1][:n], r.In[2][:n], r.In[3][:n], r.In[4][:n]
	u, v, w := r.Out[0][:n], r.Out[1][:n], r.Out[2][:n]
	uNow, vNow, wNow, uNext, vNext, wNext := now[0][:n], now[1][:n], now[2][:n], next[0][:n], next[1][:n], next[2][:n]
	across := ky*ky + kz*kz + 1e-300
	for i, kx := range r.Kx {
		k2 := kx*kx + across
		x, y, z := by(kx, xx[i])+by(ky, xy[i])+by(kz, xz[i]), by(kx, xy[i])+by(ky, yy[i])+by(kz, yz[i]), by(kx, xz[i])+by(ky, yz[i])
		p := by(1/k2, by(kx, x)+by(ky, y)+by(kz, z))
		uNext[i] = u[i] + by(reach, overI(x-by(kx, p))-by(nu*k2, uNow[i]))
		vNext[i] = v[i] + by(reach, overI(y-by(ky, p))-by(nu*k2, vNow[i]))
		wNext[i] = w[i] + by(reach, overI(z-by(kz, p))-by(nu*k2, wNow[i]))
	}
}

func overI(z complex128) complex128 { return complex(imag(z), -real(z)) }

func by(a float64, z complex128) complex128 { return complex(a*real(z), a*imag(z)) }
