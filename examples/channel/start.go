package main

import (
	"math"
	"math/rand/v2"

	"github.com/pencilfft/pencil/examples/internal/flow"
	"github.com/pencilfft/pencil/navier"
)

// Each start is laminar flow, plus a disturbance that has no divergence and vanishes at the walls.
var starts = map[string]func(*flow.Solver, navier.Config){"smooth": startSmooth, "noise": startNoise}

// fill sets the velocity from X and Z, which go from 0 to 2π, and Y, which goes from −1 to 1.
func fill(s *flow.Solver, length [3]float64, velocity func(X, Y, Z float64) [3]float64) {
	u, nodes := s.Velocity(), s.Nodes()
	points := u[0].Box().Len()
	rest := [3][]float64{1: make([]float64, points), 2: make([]float64, points)}
	u[0].Fill(func(i, j, k int) float64 {
		at := velocity(2*math.Pi*nodes[0][i]/length[0], 2*nodes[1][j]/length[1]-1, 2*math.Pi*nodes[2][k]/length[2])
		rest[1][u[1].Index(i, j, k)], rest[2][u[2].Index(i, j, k)] = at[1], at[2]
		return at[0]
	})
	for n := 1; n < 3; n++ {
		u[n].Fill(func(i, j, k int) float64 { return rest[n][u[n].Index(i, j, k)] })
	}
}

// startSmooth is the start of the series that Incompact3d computed.
func startSmooth(s *flow.Solver, cfg navier.Config) {
	l := cfg.Length
	fill(s, l, func(X, Y, Z float64) [3]float64 {
		f, P, Q := 1-Y*Y, X-Z+1, 2*X+Z+2
		return [3]float64{
			f * (1 + 0.15*math.Cos(Z) + 0.4*l[0]/(math.Pi*l[1])*Y*math.Sin(P)),
			0.1 * f * f * (math.Cos(P) + math.Cos(Q)),
			f * (0.15*math.Sin(X) + 0.4*l[2]/(math.Pi*l[1])*Y*math.Sin(Q)),
		}
	})
}

// A wave has so many periods along x and z, and a wavenumber across the channel.
type wave struct {
	alongX, alongZ, across float64
	phases                 [3]float64
}

// startNoise adds random waves about as large as the eddies that keep turbulence going.
// White noise would die away before it upset the flow. Every run draws the same waves.
func startNoise(s *flow.Solver, cfg navier.Config) {
	const count, amplitude = 32, 0.03
	random, half, nodes := rand.New(rand.NewPCG(1, 2)), cfg.Length[1]/2, s.Nodes()
	periods := func(axis int, wavenumber float64) float64 { // at least one, and few enough for the mesh
		return min(math.Ceil(wavenumber/half*cfg.Length[axis]/(2*math.Pi)), float64(len(nodes[axis])/4))
	}
	var waves []wave
	for n := range count {
		w := wave{alongX: periods(0, 4*random.Float64()), alongZ: periods(2, 10*random.Float64()), across: 5 * random.Float64()}
		if n%2 == 1 {
			w.alongZ = -w.alongZ
		}
		for i := range w.phases {
			w.phases[i] = 2 * math.Pi * random.Float64()
		}
		if w.alongX != 0 || w.alongZ != 0 {
			waves = append(waves, w)
		}
	}
	fill(s, cfg.Length, func(X, Y, Z float64) [3]float64 {
		f := 1 - Y*Y
		u := [3]float64{f, 0, 0}
		for _, w := range waves {
			kx, kz := 2*math.Pi*w.alongX/cfg.Length[0], 2*math.Pi*w.alongZ/cfg.Length[2]
			k, angle := math.Hypot(kx, kz), w.alongX*X+w.alongZ*Z+w.phases[0]
			sinY, cosY := math.Sincos(w.across*Y + w.phases[1])
			// The flow along the wave's direction balances ∂v/∂y. That along its crests is free.
			slope := (-4*Y*f*cosY - f*f*w.across*sinY) / half
			along, crest := -slope/k*math.Sin(angle), f*sinY*math.Cos(angle+w.phases[2])
			u[0] += amplitude * (along*kx - crest*kz) / k
			u[1] += amplitude * f * f * cosY * math.Cos(angle)
			u[2] += amplitude * (along*kz + crest*kx) / k
		}
		return u
	})
}
