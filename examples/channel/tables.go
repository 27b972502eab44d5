package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/examples/internal/flow"
	"github.com/pencilfft/pencil/navier"
)

const (
	header           = "step,t,bulk,uu,vv,ww,uv_y,u_centre,u_j1,u_probe,v_probe,w_probe,re_tau"
	profileHeader    = "j,y,weight,u,uu,vv,ww,uv"
	statisticsHeader = "j,y,weight,u,v,w,p,r_uu,r_vv,r_ww,r_uv,r_uw,r_vw,u_tau,re_tau,samples"
)

// product returns the mean of ua·ub on plane j, with no mean taken off.
func product(st *navier.Statistics, a, b, j int) float64 {
	return st.Stress[a][b][j] + st.Velocity[a][j]*st.Velocity[b][j]
}

func (ch *channel) row(s *flow.Solver) ([]float64, error) {
	st, err := s.PlaneMeans()
	if err != nil {
		return nil, err
	}
	var bulk, uu, vv, ww, uvY float64
	u, top := st.Velocity[0], len(st.Y)-1
	for j, weight := range st.Weights {
		bulk += weight * u[j]
		uu += weight * product(&st, 0, 0, j)
		vv += weight * product(&st, 1, 1, j)
		ww += weight * product(&st, 2, 2, j)
		uvY += weight * product(&st, 0, 1, j) * (2*st.Y[j]/st.Y[top] - 1)
	}
	probe, i, j, k := make([]float64, 3), min(5, ch.Size[0]-1), min(9, top), min(3, ch.Size[2]-1)
	for n, f := range s.Velocity() {
		switch {
		case !f.Box().Contains(i, j, k):
		case f.Space() == decomp.Device:
			err = errors.Join(err, f.Buffer().Slice(f.Index(i, j, k), f.Index(i, j, k)+1).Download(probe[n:n+1]))
		default:
			probe[n] = f.At(i, j, k)
		}
	}
	err = errors.Join(err, comm.Allreduce(ch.ranks, probe, probe, comm.Sum))
	return []float64{bulk, uu, vv, ww, uvY, u[top/2], u[1], probe[0], probe[1], probe[2], st.ReTau}, err
}

// finish writes the tables and the plot. A run that failed leaves the earlier ones.
func (ch *channel) finish(r flow.Result) error {
	if r.Failed {
		return nil
	}
	last, err := r.Solver.PlaneMeans()
	if err != nil || !r.Writes {
		return err
	}
	means := r.Solver.Statistics()
	if means.Samples > 0 {
		fmt.Fprintf(os.Stderr, "channel: Re_tau = %.1f, the mean of %d steps\n", means.ReTau, means.Samples)
	} else if means = last; ch.Statistics != "" || ch.Plot != "" {
		fmt.Fprintln(os.Stderr, "channel: the run ended before --average-from, so the statistics are the last step's alone")
	}
	return errors.Join(
		writeTable(ch.Profile, profileHeader, &last, profileRow),
		writeTable(ch.Statistics, statisticsHeader, &means, statisticsRow),
		ch.plot(&means, r.Config.Viscosity))
}

func profileRow(st *navier.Statistics, j int) string {
	return flow.Columns(st.Velocity[0][j], product(st, 0, 0, j), product(st, 1, 1, j), product(st, 2, 2, j), product(st, 0, 1, j))
}

func statisticsRow(st *navier.Statistics, j int) string {
	u, r := &st.Velocity, &st.Stress
	p := (st.Pressure[max(j-1, 0)] + st.Pressure[min(j, len(st.Pressure)-1)]) / 2 // from the cells beside the node
	return flow.Columns(u[0][j], u[1][j], u[2][j], p, r[0][0][j], r[1][1][j], r[2][2][j], r[0][1][j], r[0][2][j], r[1][2][j],
		st.FrictionVelocity, st.ReTau) + fmt.Sprint(",", st.Samples)
}

// writeTable writes a line for each plane, if there is a path.
func writeTable(path, header string, st *navier.Statistics, row func(st *navier.Statistics, j int) string) error {
	if path == "" {
		return nil
	}
	lines := []string{header}
	for j, y := range st.Y {
		lines = append(lines, fmt.Sprint(j, flow.Columns(y, st.Weights[j]), row(st, j)))
	}
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o666)
}
