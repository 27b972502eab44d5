package access

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array/guard"
)

// A Parameter says which fields a call takes in one position, and what it does to them.
type Parameter struct {
	Role          string // starts errors, as in "the source"
	Grid          *decomp.Grid
	Pencil        decomp.Pencil
	Reads, Writes guard.Parts
}

// Sharing says how a destination may share storage with its own source.
type Sharing int

const (
	// Separate fields share no byte.
	Separate Sharing = iota
	// SameField also allows one field as both.
	SameField
	// InPlace allows any overlap, for a call that has read all of its source before it writes.
	InPlace
	// Unpaired is InPlace for any destination and any source, whose counts may differ.
	Unpaired
)

// A Signature describes the fields of a call. One that has only destinations leaves Src zero.
type Signature struct {
	Dst, Src Parameter
	Sharing  Sharing
	Fewer    bool // the call also takes a part of a batch
}

// NewSignature returns the signature of a call which reads the source's box and writes the destination's.
func NewSignature(to *decomp.Grid, toPencil decomp.Pencil, from *decomp.Grid, fromPencil decomp.Pencil, sharing Sharing) Signature {
	return Signature{Parameter{"the destination", to, toPencil, 0, guard.Box}, Parameter{"the source", from, fromPencil, guard.Box, 0}, sharing, false}
}

// Operands hold the fields of a plan's current call, checked and stripped of their types.
type Operands struct {
	Guard    *guard.Plan
	Dst, Src []Field
	// Always are further fields, and then GPU buffers by address, which every call of the plan uses.
	Always []guard.Use
}

// NewOperands returns room for a batch of destinations and as many sources.
func NewOperands(plan *guard.Plan, batch int) *Operands {
	return &Operands{Guard: plan, Dst: make([]Field, batch), Src: make([]Field, batch)}
}

// Begin starts a plan's call: it refuses a second goroutine, checks the fields and keeps other
// calls from them. Unless it fails, End must follow. It does not allocate.
func Begin[D, S decomp.Elem](o *Operands, s *Signature, dst []*decomp.Field[D], src []*decomp.Field[S]) (err error) {
	if err := o.Guard.Enter(); err != nil {
		return err
	}
	if err = Check(o, s, dst, src); err != nil {
		err = fmt.Errorf("%s: %w", o.Guard.Package(), err)
	} else {
		for i := range dst {
			o.Guard.Add(o.Dst[i].Use(s.Dst.Role, s.Dst.Reads, s.Dst.Writes))
		}
		for i := range src {
			o.Guard.Add(o.Src[i].Use(s.Src.Role, s.Src.Reads, s.Src.Writes))
		}
		for _, u := range o.Always {
			o.Guard.Add(u)
		}
		err = o.Guard.Claim()
	}
	if err != nil {
		o.End()
	}
	return err
}

// End ends the call, and lets the collector have its fields.
func (o *Operands) End() {
	clear(o.Dst)
	clear(o.Src)
	o.Guard.Leave()
}

// Check fills o with the fields, if they suit the signature. The caller adds its package's name to the error.
func Check[D, S decomp.Elem](o *Operands, s *Signature, dst []*decomp.Field[D], src []*decomp.Field[S]) error {
	hasSources := s.Src.Grid != nil
	switch batch := cap(o.Dst); {
	case s.Fewer && len(dst) == len(src) && len(dst) >= 1 && len(dst) <= batch:
		o.Dst, o.Src = o.Dst[:len(dst)], o.Src[:len(dst)]
	case s.Fewer:
		return fmt.Errorf("the plan takes 1 to %d fields at a time, but got %d destinations and %d sources; give as many of each, and set Config.Batch to the most",
			batch, len(dst), len(src))
	case s.Sharing == Unpaired && (len(dst) != batch || len(src) != len(o.Src)):
		return fmt.Errorf("the plan takes %d destinations and %d sources, but got %d and %d", batch, len(o.Src), len(dst), len(src))
	case len(dst) != batch || hasSources && len(src) != len(o.Src):
		got := fmt.Sprint(len(dst))
		if hasSources {
			got += fmt.Sprintf(" destinations and %d sources", len(src))
		}
		return fmt.Errorf("the plan takes %d fields at a time, but got %s; set Config.Batch to match", batch, got)
	}
	for i := range max(len(dst), len(src)) {
		var dstErr, srcErr error
		if i < len(dst) {
			o.Dst[i], dstErr = Fit(dst[i], &s.Dst)
		}
		if i < len(src) {
			o.Src[i], srcErr = Fit(src[i], &s.Src)
		}
		if err := cmp.Or(dstErr, srcErr); err != nil {
			return o.InBatch(i, err)
		}
	}
	for i := range o.Dst {
		to := &o.Dst[i]
		for j := range o.Dst {
			if i != j && (to.Overlaps(&o.Dst[j]) || s.Sharing != Unpaired && to.Overlaps(&o.Src[j])) {
				return o.InBatch(i, fmt.Errorf("%s shares storage with field %d; give each its own", s.Dst.Role, j))
			}
		}
		if s.Sharing < InPlace && to.Overlaps(&o.Src[i]) && (s.Sharing == Separate || to.View != o.Src[i].View) {
			return o.InBatch(i, sharingErrors[s.Sharing])
		}
	}
	return nil
}

var sharingErrors = [...]error{
	Separate:  errors.New("the destination shares storage with the source; give each its own, or for a transform set Config.InPlace"),
	SameField: errors.New("the destination shares storage with the source, but they overlap in part; pass one field as both, or give each its own"),
}

// InBatch adds to an error which field it is about, if there are several.
func (o *Operands) InBatch(i int, err error) error {
	if len(o.Dst) == 1 && len(o.Src) == 1 {
		return err
	}
	return fmt.Errorf("field %d of the batch: %w", i, err)
}

// Fit returns the untyped form of f, or an error unless f suits the parameter.
func Fit[T decomp.Elem](f *decomp.Field[T], p *Parameter) (_ Field, err error) {
	switch err = Usable(p.Role, f); {
	case err != nil:
	case ranks(f.Grid()) == ranks(p.Grid) && f.Grid().Procs() != p.Grid.Procs():
		err = fmt.Errorf("%s is on the process grid %v, but the plan needs %v; make a spectrum on its transform's SpectralGrid",
			p.Role, decomp.Procs(f.Grid().Procs()), decomp.Procs(p.Grid.Procs()))
	case !SameRanks(f.Grid(), p.Grid):
		err = fmt.Errorf("%s is on another grid than the plan; make both on one grid, and further sizes with its WithSize", p.Role)
	case f.Grid().Size() != p.Grid.Size():
		err = fmt.Errorf("%s has size %v, but the plan needs %v", p.Role, decomp.Size(f.Grid().Size()), decomp.Size(p.Grid.Size()))
	case f.Pencil() != p.Pencil:
		err = fmt.Errorf("%s is in the %v pencil, but the plan needs the %v pencil", p.Role, f.Pencil(), p.Pencil)
	case (f.Space() == decomp.Device) != (p.Grid.Space() == decomp.Device):
		err = fmt.Errorf("%s is in %v memory, but the plan's grid is in %v memory; host and device fields do not mix", p.Role, f.Space(), p.Grid.Space())
	default:
		return Of(f), nil
	}
	return Field{}, err
}
