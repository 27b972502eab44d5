package access

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
)

// BrickOperands hold the current call of a plan that copies between fields and a rank's bricks.
type BrickOperands struct {
	Guard *guard.Plan
	// Fields is the batch. Bricks has each brick's arrays in turn, one for each of those. Their Array leaves the ghosts out.
	Fields, Bricks []Field

	operands  *Operands
	signature Signature // of the fields, as its destinations
	bricks    Parameter
	boxes     []decomp.Box
	order     []int       // the indices of Bricks, by address
	placed    []placement // where each lay when that order was found
	last      checkedShape
}

// A placement is a View that does not keep its array alive, and whose box is known.
type placement struct {
	address uintptr
	stride  [3]int
}

// A checkedShape is the shape of the last brick that fitted, which as a rule the next has too, in another place.
type checkedShape struct {
	backing.Shape
	size   [3]int
	values int
}

// NewBrickOperands takes over the operands of a plan whose other side is the given boxes.
func NewBrickOperands(o *Operands, fields Parameter, boxes []decomp.Box) *BrickOperands {
	arrays := len(boxes) * len(o.Dst)
	b := &BrickOperands{
		Guard: o.Guard, Fields: o.Dst, Bricks: make([]Field, arrays), operands: o, signature: Signature{Dst: fields},
		bricks: Parameter{Role: "a brick", Reads: fields.Writes, Writes: fields.Reads}, boxes: boxes, order: make([]int, arrays),
		placed: make([]placement, 0, arrays),
	}
	for i := range b.order {
		b.order[i] = i
	}
	return b
}

// BeginBricks is [Begin] for a batch of fields, and the rank's bricks of each.
func BeginBricks[T decomp.Elem](o *BrickOperands, fields []*decomp.Field[T], bricks [][]decomp.Brick[T]) (err error) {
	if err := o.Guard.Enter(); err != nil {
		return err
	}
	if err = checkBricks(o, fields, bricks); err != nil {
		err = fmt.Errorf("%s: %w", o.Guard.Package(), err)
	} else {
		for i, p := 0, &o.signature.Dst; i < len(o.Fields); i++ {
			o.Guard.Add(o.Fields[i].Use(p.Role, p.Reads, p.Writes))
		}
		for _, i := range o.order {
			u, f := o.Guard.Next(), &o.Bricks[i]
			u.Role, u.Reads, u.Writes = o.bricks.Role, o.bricks.Reads, o.bricks.Writes
			u.Bytes, u.View, u.Owner = f.Array, f.View, f.Owner
		}
		err = o.Guard.Claim()
	}
	if err != nil {
		o.End()
	}
	return err
}

// End ends the call, and lets the collector have its arrays.
func (o *BrickOperands) End() {
	clear(o.Bricks)
	o.operands.End()
}

func checkBricks[T decomp.Elem](o *BrickOperands, fields []*decomp.Field[T], bricks [][]decomp.Brick[T]) error {
	if err := Check[T, T](o.operands, &o.signature, fields, nil); err != nil {
		return err
	}
	if len(bricks) != len(fields) {
		return fmt.Errorf("%d fields need as many lists of bricks, but got %d", len(fields), len(bricks))
	}
	for n, list := range bricks {
		if len(list) != len(o.boxes) {
			return o.operands.InBatch(n, fmt.Errorf("the plan was made for %d bricks on this rank, but got %d", len(o.boxes), len(list)))
		}
		for i := range list {
			f := &o.Bricks[i*len(fields)+n]
			if err := fitBrick(f, &list[i], &o.boxes[i], o.signature.Dst.Grid, &o.last); err != nil {
				return o.operands.InBatch(n, fmt.Errorf("brick %d: %w", i, err))
			}
			for j := range o.Fields {
				if f.Overlaps(&o.Fields[j]) {
					return o.operands.InBatch(n, fmt.Errorf("brick %d shares storage with %s; give each its own", i, o.signature.Dst.Role))
				}
			}
		}
	}
	return o.sortByAddress()
}

// fitBrick sets f to the untyped form of b, which must hold the box in g's kind of memory.
func fitBrick[T decomp.Elem](f *Field, b *decomp.Brick[T], box *decomp.Box, g *decomp.Grid, shape *checkedShape) error {
	if *f = (Field{}); b.Box != *box {
		return fmt.Errorf("its box is %v, but the plan was made for %v; give the bricks in the same order, or make a new plan", b.Box, *box)
	}
	if box.Empty() {
		return nil
	}
	bytes, span := communicator.Bytes(b.Data), device.Span(b.Buffer)
	switch m := span.Memory(); {
	case g.Space() != decomp.Device && m == nil:
	case g.Space() != decomp.Device || b.Data != nil:
		return fmt.Errorf("the plan's grid is in %v memory; set Data on the host, and Buffer on a device", g.Space())
	case m == nil || span.Closed() || m.Pinned() || m.Rank() != device.Of(Group(g)):
		return errors.New("its buffer is closed, or not this rank's device memory; make it with gpu.NewBuffer or gpu.Wrap")
	default:
		bytes, f.Device = span.Bytes(), m
	}
	elemSize := int(unsafe.Sizeof(T(0)))
	size := [3]int{box.Hi[0] - box.Lo[0], box.Hi[1] - box.Lo[1], box.Hi[2] - box.Lo[2]}
	if values := len(bytes) / elemSize; size != shape.size || values != shape.values || b.Ghosts != shape.Ghosts || b.Pitch != shape.Pitch {
		made, err := backing.NewShape(*box, elemSize, b.Ghosts, b.Pitch)
		if err != nil {
			return err
		}
		if err := made.CheckLen(values, func() string { return fmt.Sprint("the box ", *box) }); err != nil {
			return fmt.Errorf("its array %w", err)
		}
		*shape = checkedShape{made, size, values}
	}
	f.Box, f.Stride, f.Array = *box, shape.Stride, bytes[shape.First:shape.Len*elemSize-shape.First]
	f.Data = device.Address(f.Array)
	return nil
}

// sortByAddress brings the order up to date, and refuses bricks that share storage if they are to be written.
// A rank may have thousands, so it does nothing if all lie where they did.
func (o *BrickOperands) sortByAddress() error {
	place := func(i int) placement { return placement{uintptr(o.Bricks[i].Data), o.Bricks[i].Stride} }
	moved := len(o.placed) != len(o.Bricks)
	for i := 0; !moved && i < len(o.Bricks); i++ {
		moved = o.placed[i] != place(i)
	}
	if !moved {
		return nil
	}
	o.placed = o.placed[:0]
	slices.SortFunc(o.order, func(i, j int) int { return cmp.Compare(place(i).address, place(j).address) })
	for n := 0; o.bricks.Writes != 0 && n < len(o.order); n++ {
		first := &o.Bricks[o.order[n]]
		for _, i := range o.order[n+1:] {
			if next := &o.Bricks[i]; !communicator.Overlap(first.Array, next.Array) {
				break
			} else if !array.Interleaved(&first.View, &next.View) {
				a, b := o.order[n]/len(o.Fields), i/len(o.Fields)
				return fmt.Errorf("brick %d shares storage with brick %d; give each its own", max(a, b), min(a, b))
			}
		}
	}
	for i := range o.Bricks {
		o.placed = append(o.placed, place(i))
	}
	return nil
}
