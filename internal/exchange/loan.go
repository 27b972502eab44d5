package exchange

import (
	"errors"
	"slices"

	"github.com/pencilfft/pencil/decomp"
)

// A loan keeps the near blocks of a route's last hop in the callers' own fields, in
// place of a work array.
type loan struct {
	*plan
	board     *board // nil if only each rank's own block is near
	directory directory

	round, resolved uint64 // count calls of Lend
	field           operands
	mine, theirs    []*Piece // in this rank's field, and in its peers'
	lenders         []*mate  // of theirs
}

// lentSignal counts calls of Lend.
const lentSignal signal = 0

var (
	errNoLoan      = errors.New("fft: the route has not been lent a field")
	errPrivateLoan = errors.New("fft: with DestroyInput on a grid in shared memory, every rank must give the same shared spectrum; " +
		"make it with NewFields")
)

// worthLending reports whether the last hop's offer saves memory and can work.
func worthLending(hops []Hop, last *traffic, space decomp.Space) bool {
	i := len(hops) - 1
	hasArrayAnyway := i%2 == 1 && hops[i-1].sharesLinesWith(hops[i])
	reachable := !last.anyNear || last.group.InProcess() || space == decomp.Shared
	return hops[i].Lend && last.batch == 1 && !hasArrayAnyway && reachable
}

// newLoan is collective.
func newLoan(t *traffic) (*loan, error) {
	l := &loan{plan: t.plan, field: operands{src: make([]Array, 1)}}
	if !t.anyNear {
		return l, nil
	}
	var err error
	if l.board, err = t.newBoard(postingBytes(1)); err != nil {
		return nil, err
	}
	l.directory, err = newDirectory(l.board, 1)
	return l, err
}

// promise stands in for a block's piece until adopt. Only the promises of one lender continue each other.
func promise(b Block) Piece { return Piece{Box: b.Box, FieldStride: b.Dst} }

// adopt takes charge of the promises among pieces.
func (l *loan) adopt(pieces []Piece, elemSize int) {
	for i := range pieces {
		p := &pieces[i]
		if p.Data != nil {
			continue
		}
		lender := p.FieldStride
		p.Stride[0], p.FieldStride = elemSize, 0
		if lender == l.group.Rank() {
			l.mine = append(l.mine, p)
		} else {
			l.theirs, l.lenders = append(l.theirs, p), append(l.lenders, l.board.mate(lender))
		}
	}
}

// Borrows reports whether the route has taken up its last hop's offer to lend.
func (r *Route) Borrows() bool { return r.loan != nil }

// Lend gives the route this rank's field in the last hop's To pencil. Every rank
// calls it before each run, and must keep the field open until the run ends. It
// does nothing unless the route Borrows.
//
// The Data and Stride of that hop's pieces then change from run to run: read Stores
// after Open, and Loads after Await.
func (r *Route) Lend(field Array) error {
	l := r.loan
	if l == nil {
		return nil
	}
	if err := l.usable(); err != nil {
		return err
	}
	if l.board != nil && !l.group.InProcess() && field.Region == nil {
		return errPrivateLoan
	}
	l.round++
	for _, p := range l.mine {
		*p = field.part(p.Box)
	}
	if l.board != nil {
		l.field.src[0] = field
		l.directory.post(l.round, &l.field)
		l.board.raise(lentSignal, l.round)
	}
	return nil
}

// posted reports whether the peers whose fields this rank uses have lent them for this run.
func (l *loan) posted() bool { return l.board.reached(lentSignal, l.round, l.lenders...) }

// resolve finds the pieces in the fields that the peers have posted.
func (l *loan) resolve() error {
	if l.round == 0 {
		return errNoLoan
	}
	if l.resolved == l.round {
		return nil
	}
	if slices.ContainsFunc(l.lenders, func(m *mate) bool { return l.directory.way(l.round, m) != pulled }) {
		l.group.Fail(errPrivateLoan)
		return errPrivateLoan
	}
	for i, p := range l.theirs {
		*p = l.directory.fields(l.round, l.lenders[i], pulled)[0].part(p.Box)
	}
	l.resolved = l.round
	return nil
}
