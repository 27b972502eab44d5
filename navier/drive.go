package navier

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/enum"
	"github.com/pencilfft/pencil/internal/schedule"
)

// A Drive keeps the fluid moving along x, which must be periodic. The zero value does nothing.
type Drive struct {
	Kind  DriveKind
	Value float64
}

// A DriveKind says what a [Drive] holds constant.
type DriveKind int

const (
	// Undriven holds nothing, and has no Value.
	Undriven DriveKind = iota
	// FlowRate shifts u before every stage, so that its mean over the box, the bulk velocity, is Value.
	FlowRate
	// PressureGradient adds the force Value, which stands for −∂p/∂x.
	PressureGradient
)

var driveKinds = enum.Names[DriveKind]{Package: "navier", Noun: "a kind of drive", Words: []string{"undriven", "flow-rate", "pressure-gradient"}}

// String returns "undriven", "flow-rate" or "pressure-gradient".
func (k DriveKind) String() string { return driveKinds.String(k) }

func (d Drive) check(m mesh) error {
	switch {
	case !finite(d.Value):
		return fmt.Errorf("the drive's value is %v; give a finite one", d.Value)
	case d.Kind == Undriven && d.Value != 0:
		return errors.New("the drive has a value but no kind; choose FlowRate or PressureGradient")
	case d.Kind != Undriven && !m[x].Periodic():
		return errors.New("a drive moves the fluid along X, which has walls; make it periodic")
	}
	return driveKinds.Check(d.Kind)
}

// checkBulkRule refuses a map that its nodes resolve too badly for a flow rate to mean anything.
func (s *Solver[T]) checkBulkRule() error {
	if s.config.Drive.Kind == FlowRate && math.Abs(s.metric.volume-1) > 0.2 {
		return fmt.Errorf("the stretched axis has too few nodes to measure a flow rate, which would be off by a factor of %.3g; "+
			"use more, or a larger beta", s.metric.volume)
	}
	return nil
}

// addGradient adds what a constant force does to u in a stage.
func (w *writer[T]) addGradient(st stage) {
	if s := w.Solver; s.config.Drive.Kind == PressureGradient {
		w.addToU(func() float64 { return st.fraction() * s.config.TimeStep * s.config.Drive.Value })
	}
}

// sumBulk integrates u over each plane, for findShift.
func (w *writer[T]) sumBulk() {
	if w.config.Drive.Kind == FlowRate {
		w.found.bulk.Weights = [3][]float64{y: w.metric.weights[y], z: w.metric.weights[z]} // x is periodic
		w.Reduce(&w.found.bulk, w.u[x])
	}
}

// findShift is collective. It finds what shiftBulk adds. As in Incompact3d, the weights are not scaled to add up to one.
func (s *Solver[T]) findShift() error {
	if s.config.Drive.Kind != FlowRate {
		return nil
	}
	sum, err := s.reduce(floats.Sum(s.found.bulk.Results), comm.Sum)
	s.shift = s.config.Drive.Value - s.metric.volume*sum/float64(decomp.Box{Hi: s.mesh.staggered(3)}.Len())
	return err
}

// shiftBulk restores the flow rate. It moves the fluid on the walls too, until the next imposeWalls.
func (w *writer[T]) shiftBulk() {
	if s := w.Solver; s.config.Drive.Kind == FlowRate {
		w.addToU(func() float64 { return s.shift })
	}
}

func (w *writer[T]) addToU(amount func() float64) {
	w.Assign(w.u[x], schedule.Assignment{Box: decomp.Box{Hi: w.mesh.staggered(0)}, Terms: func() (float64, float64) { return amount(), 1 }})
}

// A Force sets the components f of a force on the fluid, at time t. They are in X pencils,
// start as zeros, and keep what the last call left. Every rank calls it at the start of
// each stage, so it may use collectives, and may read that stage's [Solver.Velocity].
// An error on any rank becomes Step's on all, and may leave the flow partway through the step.
type Force[T decomp.Real] func(t float64, f [3]*decomp.Field[T]) error

// evaluateForce is collective. It takes the fraction of the step that earlier stages have covered.
func (s *Solver[T]) evaluateForce(fraction float64) error {
	forceErr, failed := s.force(s.Time()+fraction*s.config.TimeStep, s.forceFields), 0.0
	if forceErr != nil {
		forceErr, failed = fmt.Errorf("the force failed: %w", forceErr), 1
	}
	if failed, err := s.reduce(failed, comm.Max); err != nil || failed == 0 {
		return err
	}
	return (*communicator.Group)(s.ranks).Agree("navier", forceErr)
}
