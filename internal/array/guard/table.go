package guard

import (
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/communicator/request"
)

// A Table lists the fields that one rank's plans are reading and writing.
// Goroutines may share it.
//
// A started operation stays listed until it has been waited for, however soon it
// ends. So a mistake is an error in every run and on every rank, and not by chance.
// On a GPU it is also the wait that orders later work behind the operation.
type Table struct {
	mu         sync.Mutex
	operations []*operation
}

// An operation is one call of a plan. While it is listed, it holds its fields'
// memory, whose addresses therefore cannot pass to another field.
type operation struct {
	plan    *Plan
	uses    []Use // its fields, and then any bricks by address
	fields  int
	longest int             // the bytes of a brick
	request request.Request // zero until the call has returned one
}

type tableKey struct{}

// attaching keeps two goroutines of a rank from making a table each.
var attaching sync.Mutex

// TableOf returns the calling rank's table, which all its grids share.
func TableOf(g *communicator.Group) *Table {
	if t, ok := g.Attached(tableKey{}).(*Table); ok {
		return t
	}
	attaching.Lock()
	defer attaching.Unlock()
	t, ok := g.Attached(tableKey{}).(*Table)
	if !ok {
		t = new(Table)
		g.Attach(tableKey{}, t)
	}
	return t
}

// Check returns an error if a listed operation writes what u reads or writes, or
// reads what u writes. The caller adds its package's name.
func (t *Table) Check(u Use) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.check(&u, nil)
}

// check is Check that ignores the operations of except, which may be nil.
func (t *Table) check(u *Use, except *Plan) error {
	for _, o := range t.operations {
		if o.plan == except {
			continue
		}
		for _, uses := range [...][]Use{o.uses[:o.fields], o.bricksNear(u)} {
			for i := range uses {
				if earlier := &uses[i]; u.conflicts(earlier) {
					return o.explain(u.Role, earlier)
				}
			}
		}
	}
	return nil
}

// bricksNear returns those of the operation's bricks, of which there may be thousands, that could overlap u.
func (o *operation) bricksNear(u *Use) []Use {
	bricks := o.uses[o.fields:]
	first := sort.Search(len(bricks), func(i int) bool { return bricks[i].start()+uintptr(o.longest) > u.start() })
	bricks = bricks[first:]
	return bricks[:sort.Search(len(bricks), func(i int) bool { return bricks[i].start() >= u.start()+uintptr(len(u.Bytes)) })]
}

func (o *operation) explain(role string, earlier *Use) error {
	verb := "read"
	if earlier.Writes != 0 {
		verb = "written"
	}
	if o.request == (request.Request{}) {
		return fmt.Errorf("%s is being %s by another goroutine's %s call; let that return first", role, verb, o.plan.pkg)
	}
	return fmt.Errorf("%s is still being %s by a started %s operation; wait for its request first", role, verb, o.plan.pkg)
}

// Close marks f as closed. From then on no operation takes hold of its memory, so
// the field may let go of it.
func (t *Table) Close(f *Field) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f.closed.Store(true)
}

// Hold holds the memory of a field, and reports true, unless the field is closed.
func (t *Table) Hold(f *Field, o Owner) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !f.Closed() {
		o.Hold()
	}
	return !f.Closed()
}

func (t *Table) add(o *operation) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var except *Plan
	if o.plan.order == Serial {
		except = o.plan
	}
	for i := range o.uses {
		u := &o.uses[i]
		if u.Field != nil && u.Field.Closed() {
			return fmt.Errorf("%s is closed, or its grid is", u.Role)
		}
		if u.Buffer != nil && u.Buffer.Closed() {
			return fmt.Errorf("%s is closed", u.Role)
		}
		if err := t.check(u, except); err != nil {
			return err
		}
	}
	for i := range o.uses {
		o.uses[i].Hold()
	}
	t.operations = append(t.operations, o)
	return nil
}

// remove unlists those of a plan's operations that have ended, and keeps their records for reuse.
func (t *Table) remove(p *Plan, ended func(*operation) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.operations = slices.DeleteFunc(t.operations, func(o *operation) bool {
		if o.plan != p || !ended(o) {
			return false
		}
		for i := range o.uses {
			o.uses[i].Release()
		}
		p.recycle(o)
		return true
	})
}
