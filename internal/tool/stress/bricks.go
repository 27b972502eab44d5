package stress

import (
	"fmt"

	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/testing/known"
	"github.com/pencilfft/pencil/transpose"
)

// ownBricks are a rank's bricks of each field of a batch.
type ownBricks[T decomp.Elem] [][]decomp.Brick[T]

// drawBricks cuts each axis into at most four, and gives each box to any rank.
func drawBricks[T decomp.Elem](b bed, batch int) (ownBricks[T], error) {
	all, own := decomp.Box{Hi: b.grid.Size()}, make(ownBricks[T], batch)
	var step [3]int
	for axis, n := range all.Hi {
		step[axis] = n/4 + 1 + b.IntN(n/2+1)
	}
	for n := range 4 * 4 * 4 {
		lo := [3]int{n % 4 * step[0], n / 4 % 4 * step[1], n / 16 * step[2]}
		box := all.Intersect(decomp.Box{Lo: lo, Hi: [3]int{lo[0] + step[0], lo[1] + step[1], lo[2] + step[2]}})
		owner, ghosts := b.IntN(b.grid.Comm().Size()), [3]int{b.IntN(2), b.IntN(2), 0}
		values, err := decomp.Pitch{}.Len(box, ghosts)
		if err != nil {
			return nil, err
		}
		for field := 0; field < batch && owner == b.grid.Comm().Rank(); field++ {
			own[field] = append(own[field], decomp.Brick[T]{Box: box, Ghosts: ghosts, Data: make([]T, values)})
		}
	}
	return own, nil
}

// visit calls f with each value, and with what an answer has there.
func (own ownBricks[T]) visit(answer known.Answer, f func(value *T, want T)) {
	for field, bricks := range own {
		for _, b := range bricks {
			for n, size := 0, b.Box.Size(); n < b.Box.Len(); n++ {
				i, j, k := b.Box.Lo[0]+n%size[0], b.Box.Lo[1]+n/size[0]%size[1], b.Box.Lo[2]+n/size[0]/size[1]
				f(&b.Data[b.Index(i, j, k)], number.Narrow[T](answer(field, i, j, k)))
			}
		}
	}
}

func (own ownBricks[T]) fill(answer known.Answer) {
	own.visit(answer, func(value *T, want T) { *value = want })
}

func (own ownBricks[T]) check(salt int) (err error) {
	own.visit(salted(known.Noise, salt), func(value *T, want T) {
		if *value != want && err == nil {
			err = fmt.Errorf("wrong value in a brick: %v for %v", *value, want)
		}
	})
	return err
}

func newBricks[T decomp.Elem](b bed) (*task, error) {
	pencil, cfg := b.drawPencil(), transpose.Config{Options: b.drawOptions(), Batch: b.drawBatch(), InFlight: b.IntN(3)}
	own, err := drawBricks[T](b, cfg.Batch)
	if err != nil {
		return nil, err
	}
	fields, err := drawFields[T](b, b.grid, pencil, cfg.Batch)
	if err != nil {
		return nil, err
	}
	if b.oneIn(2) {
		return toBricks(b, pencil, cfg, own, fields)
	}
	plan, err := transpose.NewFromBricks(b.grid, own[0], pencil, cfg)
	if err != nil {
		return nil, err
	}
	t := flow[T, T]{dst: fields, result: known.Noise}.task(plan,
		func() error { return plan.DoBatch(fields, own) },
		func() (transpose.Request, error) { return plan.StartBatch(fields, own) })
	t.fill = func(salt int) error {
		fields.Fill(known.Poison)
		own.fill(salted(known.Noise, salt))
		return nil
	}
	return t, nil
}

func toBricks[T decomp.Elem](b bed, pencil decomp.Pencil, cfg transpose.Config, own ownBricks[T], fields known.Batch[T]) (*task, error) {
	plan, err := transpose.NewToBricks(b.grid, pencil, own[0], cfg)
	if err != nil {
		return nil, err
	}
	return &task{
		name: plan.String(), check: own.check,
		fill: func(salt int) error {
			own.fill(known.Poison)
			fields.Fill(salted(known.Noise, salt))
			return nil
		},
		do:    func() error { return plan.DoBatch(own, fields) },
		start: func() (request, error) { return plan.StartBatch(own, fields) },
	}, nil
}
