// Package request defines the one handle that transposes, halos, transforms and
// solves give out for work that has started.
package request

// A Queue runs numbered pieces of work.
type Queue interface {
	WaitFor(number uint64) error
	TestFor(number uint64) (bool, error)
}

// A Request stands for one piece of a queue's work. The zero Request has ended.
type Request struct {
	queue  Queue
	number uint64
}

// New returns the request for a queue's work of that number.
func New(queue Queue, number uint64) Request { return Request{queue, number} }

// Wait returns when this rank's part of the destination is complete and the source
// is free, or with the job's failure. It may be repeated.
func (r Request) Wait() error {
	if r.queue == nil {
		return nil
	}
	return r.queue.WaitFor(r.number)
}

// Test advances the work a little, and reports whether Wait would return at once, and with what.
func (r Request) Test() (bool, error) {
	if r.queue == nil {
		return true, nil
	}
	return r.queue.TestFor(r.number)
}
