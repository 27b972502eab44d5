package bench

import (
	"errors"
	"math"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/access"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/navier"
	"github.com/pencilfft/pencil/poisson"
)

// ChannelConfig holds the settings of [Channel]. It is a plain value, which goroutines may share.
type ChannelConfig struct {
	// Beta stretches the mesh toward both walls, as in [compact.Config]. Zero leaves it uniform.
	Beta float64
	// Overlap is as in [navier.Config].
	Overlap bool
}

// Channel times one step of channel flow at Re = 4200 and a constant flow rate, on a grid of
// nodes in a box of 2π×2×2π. It checks the divergence that the timed steps leave, and then
// a step of a wave that the laminar flow carries along, against its series in time.
func Channel(c *comm.Comm, cfg Config, own ChannelConfig) (Result, error) {
	return benchmark{"channel", movesSharedFields, newChannel[float64](own), newChannel[float32](own)}.measure(c, cfg)
}

func newChannel[T decomp.Real](own ChannelConfig) func(*decomp.Grid, Config) (*trial, error) {
	return func(g *decomp.Grid, cfg Config) (*trial, error) {
		if cfg.Batch != 1 {
			return nil, errors.New("bench: channel advances one flow; leave the batch at 1")
		}
		flow := navier.Config{
			Length: [3]float64{decomp.Y: 2}, Boundaries: [3][2]compact.Boundary{decomp.Y: {compact.NoSlip, compact.NoSlip}},
			Drive: navier.Drive{Kind: navier.FlowRate, Value: 2. / 3}, Viscosity: 1. / 4200, TimeStep: 1e-3,
			Overlap: own.Overlap, Options: cfg.Options,
		}
		if own.Beta != 0 {
			flow.Stretch = navier.Stretch{Axis: decomp.Y, Map: compact.BothWalls, Beta: own.Beta}
		}
		s, err := access.PlanBeside[T]("bench", g, 0, answerBytes(g), func() (*navier.Solver[T], error) { return navier.New[T](g, flow) })
		if err != nil {
			return nil, err
		}
		fields, nodes := s.Velocity(), s.Nodes()
		u := known.Batch[T](fields[:])
		u.Fill(func(component, i, j, k int) complex128 { // which varies along every axis, and has a divergence
			f, angle := nodes[1][j]*(2-nodes[1][j]), nodes[0][i]+nodes[2][k]+float64(component)
			return complex(f*([...]float64{1, 0, 0}[component]+0.1*math.Sin(angle)), 0)
		})
		numbers, err := s.Stability()
		if err == nil {
			err = s.SetTimeStep(flow.TimeStep / max(1, 10*(numbers.CFL+numbers.Diffusion)))
		}
		if err != nil {
			return nil, err
		}
		dx, dy := 2*math.Pi/float64(len(nodes[0])), 2/float64(len(nodes[1])-1)
		t := &trial{
			plans: []plan{s}, run: s.Step,
			tolerance: map[int]float64{64: 3e-7, 32: 1e-5}[cfg.Precision] + 1e-6*math.Pow(dx, 6) + 1e-4*dy*dy*dy,
			check: func() (float64, error) {
				d, err := s.Diagnostics()
				if err != nil {
					return 0, err
				}
				divergence := d.MaxDivergence * min(dx, nodes[1][1], 2*math.Pi/float64(len(nodes[2])))
				u.Fill(carriedWave(nodes, &flow, 0))
				if err := s.Step(); err != nil {
					return 0, err
				}
				distance, err := u.Distance(carriedWave(nodes, &flow, s.TimeStep()))
				return max(distance, divergence), err
			},
		}
		return t, againstFieldCopy(t, u)
	}
}

// carriedWave returns laminar flow, with a wave in w that needs no pressure, to first order in viscosity times t.
func carriedWave(nodes [3][]float64, flow *navier.Config, t float64) known.Answer {
	// The parabola has the flow rate by the mesh's own rule.
	stretch, cells, bulk := poisson.Stretch{Map: poisson.Map(flow.Stretch.Map), Beta: flow.Stretch.Beta}, float64(len(nodes[1])-1), 0.0
	for j, y := range nodes[1] {
		metric, _ := stretch.Metric(float64(j)/cells, 2)
		bulk += y * (2 - y) / (2 * cells * metric)
	}
	return func(component, i, j, _ int) complex128 {
		f := nodes[1][j] * (2 - nodes[1][j])
		u := f * flow.Drive.Value / bulk
		if component < 2 {
			return complex([...]float64{u, 0}[component], 0)
		}
		return complex((f-flow.Viscosity*t*(f+2))*math.Sin(nodes[0][i]-u*t), 0)
	}
}
