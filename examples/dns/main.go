// Command dns is a pseudo-spectral Navier-Stokes solver. It takes classical Runge-Kutta steps
// from the Taylor-Green vortex in a periodic box of side 2π, and prints the energy ⟨u·u⟩/2.
//
//	go run ./examples/dns --size 64 --nu 0.000625 --dt 0.01 --steps 100
//	go run ./examples/dns --size 256 --device gpu
package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/alecthomas/kong"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
)

var flags struct {
	Size   decomp.Size `default:"64" help:"Points along x, y and z, or one number for a cube."`
	Nu     float64     `default:"0.000625" help:"Kinematic viscosity."`
	Dt     float64     `default:"0.01" help:"Time step."`
	Steps  uint        `default:"100" help:"Steps to take."`
	Ranks  int         `help:"Goroutine ranks (default: one for each core, or one on a GPU). A launcher's count wins."`
	Device string      `default:"cpu" enum:"cpu,gpu" help:"Where the flow lives: cpu or gpu."`
}

func main() {
	cli := kong.Parse(&flags, kong.Description("Advance the Taylor-Green vortex with a spectral method."))
	if !(flags.Nu >= 0 && flags.Dt > 0) || min(flags.Size[0], flags.Size[1], flags.Size[2]) < 4 {
		cli.Fatalf("give a --nu of at least 0, a --dt above 0, and at least 4 points along each axis")
	}
	var space decomp.Space
	if flags.Device == "gpu" {
		space, flags.Ranks = decomp.Device, cmp.Or(flags.Ranks, 1) // more would share the card
	}
	err := comm.Run(flags.Ranks, func(c *comm.Comm) error {
		energy, err := simulate(c, space)
		if err == nil && c.Rank() == 0 {
			_, err = fmt.Printf("t %g energy %#.15g\n", flags.Dt*float64(flags.Steps), energy)
		}
		return err
	})
	if err != nil {
		comm.Fatal(err)
	}
}

// stresses sets the five distinct products of the tensor uu − w²·I. Its divergence differs from that of uu by
// a gradient, which the pressure takes up.
func stresses(r *fft.Rows[float64]) {
	n := len(r.In[0]) // rows of one known length spare the loops their bounds checks
	v, w, xx, xy, xz, yy, yz := r.In[1][:n], r.In[2][:n], r.Out[0][:n], r.Out[1][:n], r.Out[2][:n], r.Out[3][:n], r.Out[4][:n]
	for i, u := range r.In[0] {
		v, w := v[i], w[i]
		xx[i], xy[i], xz[i], yy[i], yz[i] = u*u-w*w, u*v, u*w, v*v-w*w, v*w
	}
}

// advance takes a Runge-Kutta stage, given the spectra of the stresses. The rows Out are three vectors: the
// velocity u, and two for the stages' velocities u₁, u₂ and u₃. The step ends at (u₁ + 2u₂ + u₃ − u)/3 + dt/6 times the last rate.
func advance(r *fft.Rows[complex128], stage int) {
	n, ky, kz, nu, reach := len(r.Kx), r.Ky, r.Kz, flags.Nu, flags.Dt*[...]float64{0.5, 0.5, 1, 1. / 6}[stage]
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
	across := ky*ky + kz*kz + 1e-300 // the mean has no pressure, and must not divide by zero
	// One loop, so that the arithmetic hides the wait for memory.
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

// must makes simulate return if a call has failed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// simulate runs on every rank.
func simulate(c *comm.Comm, space decomp.Space) (energy float64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	g := must(decomp.New(c, decomp.Config{Size: flags.Size, Space: space}))
	defer g.Close() // with its plans and fields
	plan := must(fft.New[float64, complex128](g, fft.Config{Dealias: fft.TwoThirds, Scale: fft.ScaleForward}))
	state, k, stage := make([]*decomp.Field[complex128], 9), plan.Wavenumbers([3]float64{}), 0
	for n := range state {
		state[n] = must(decomp.NewField[complex128](plan.SpectralGrid(), plan.SpectralPencil()))
		state[n].Fill(func(x, y, z int) complex128 { // u = sin x cos y cos z, and v = −cos x sin y cos z
			if n > 1 || math.Round(math.Abs(k[0][x]*k[1][y]*k[2][z])) != 1 {
				return 0
			}
			return complex(0, [2]float64{-k[0][x], k[1][y]}[n]/8)
		})
	}
	rates := must(plan.Fuse(fft.Functions[float64, complex128]{
		Inputs: 3, Physical: stresses, Outputs: 5, After: func(r *fft.Rows[complex128]) { advance(r, stage) }, Destinations: 9, CUDA: onGPU(&stage),
	}))
	for n := uint(0); n < 4*flags.Steps && err == nil; n, stage = n+1, (stage+1)%4 {
		err = rates.Run(state, state[3*min(stage, 2):][:3])
	}
	shells, _, failure := plan.EnergySpectrum([3]float64{}, state[:3]...)
	for _, shell := range shells {
		energy += shell
	}
	if !(energy <= 0.126) { // it starts at 1/8, and only falls
		failure = errors.New("dns: the flow has blown up; use a smaller --dt")
	}
	return energy, cmp.Or(err, failure)
}
