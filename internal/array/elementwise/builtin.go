package elementwise

import (
	"sync"

	"github.com/pencilfft/pencil/internal/array"
	"github.com/pencilfft/pencil/internal/array/backing"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/number"
)

// A Builtin is one of the library's own functions, for calls that have no plan to keep a kernel in.
// Its body is a [Function]'s that updates its outputs, and sees the Numbers as doubles.
type Builtin struct {
	Body                          string
	Numbers                       []string
	Inputs, Outputs, Sums, Maxima int
}

// A builtinKey is a Builtin for one type of values.
type builtinKey[T number.Elem] struct{ *Builtin }

type builtinKernel struct {
	mu      sync.Mutex
	kernel  *Kernel
	numbers []float64
}

// Apply queues b on the rank's current stream, for its inputs and then its outputs, which hold values of T.
// If b has sums and maxima, it waits and joins them to totals. The grid keeps the kernel for later calls.
func Apply[T number.Elem](g *backing.Grid, b *Builtin, arrays []array.View, numbers, totals []float64) error {
	entry, _ := g.Ranks().Kernels.LoadOrStore(builtinKey[T]{b}, new(builtinKernel))
	k, _ := entry.(*builtinKernel)
	k.mu.Lock()
	defer k.mu.Unlock()
	s := device.Of(g.Ranks().Private).Current()
	if k.kernel == nil {
		if err := k.compile(s, b, number.RealBytes[T](), number.IsReal[T]()); err != nil {
			return err
		}
		g.WithSize(g.Size()).OwnPlan(k.close, false) // which lasts as long as any size does
	}
	copy(k.numbers, numbers)
	for n, v := range arrays {
		k.kernel.Set(n, v)
	}
	k.kernel.Run(s, arrays[0].Box)
	if err := k.kernel.Gather(s, totals[:b.Sums], totals[b.Sums:]); err != nil {
		return err
	}
	return s.Rank().Err()
}

func (k *builtinKernel) compile(s *device.Stream, b *Builtin, realBytes int, isReal bool) error {
	values := map[string]Variable{}
	k.numbers = make([]float64, len(b.Numbers))
	for i, name := range b.Numbers {
		values[name] = Number(&k.numbers[i])
	}
	variables, err := Bind(s.Rank(), values)
	if err == nil {
		k.kernel, err = New(s, &Function{
			Name: "Builtin", Body: b.Body, RealBytes: realBytes, Real: isReal, Variables: variables,
			Inputs: b.Inputs, Outputs: b.Outputs, Updates: b.Outputs > 0, Sums: b.Sums, Maxima: b.Maxima,
		})
	}
	return err
}

func (k *builtinKernel) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kernel.Close()
	k.kernel = nil
	return nil
}
