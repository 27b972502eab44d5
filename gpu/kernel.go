package gpu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/pencilfft/pencil/internal/array/guard"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/memory"
	"github.com/pencilfft/pencil/internal/number"
)

// A Kernel is a compiled function of CUDA C++. It needs no closing, and a rank's
// goroutines may share it.
type Kernel struct {
	rank   *device.Rank
	name   string
	handle cuda.Kernel
}

// Compile builds source for the card with NVRTC, as C++17, and returns its
// extern "C" __global__ function of that name. The process remembers the result.
func (d *Device) Compile(source, name string) (*Kernel, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	handle, err := d.rank.Card.Compile(source, name)
	if err != nil {
		return nil, fail(err)
	}
	return &Kernel{d.rank, name, handle}, nil
}

// A Shape is the geometry of a launch. It is a plain value, which goroutines may share.
type Shape struct {
	// Threads is how many are needed along x, y and z. Each is rounded up to whole
	// blocks, so a kernel must check its index. With a zero, nothing runs.
	Threads [3]int
	// Block is the threads of one block. Zero means 1, or if all are zero 128x1x1.
	Block [3]int
	// SharedBytes is each block's dynamic shared memory.
	SharedBytes int
}

// Launch queues the kernel. The arguments must match its parameters: a [Buffer] for
// a pointer, an int for a long long, a [3]int for a struct of three of those, and
// otherwise a number of the same size, such as int32 for int or complex128 for double2.
func (k *Kernel) Launch(s *Stream, shape Shape, args ...any) error {
	if k == nil || k.rank == nil {
		return errors.New("gpu: the kernel is nil; get one from the device's Compile")
	}
	err := s.check(k.rank)
	var packed []byte
	for i := 0; i < len(args) && err == nil; i++ {
		packed, err = k.pack(packed, fmt.Sprintf("argument %d of %s", i, k.name), args[i])
	}
	if err != nil {
		return err
	}
	launch, err := shape.resolve()
	if err == nil && min(launch.Grid[0], launch.Grid[1], launch.Grid[2]) > 0 {
		err = k.rank.Card.Launch(s.state().Handle(), k.handle, launch, packed)
	}
	if err != nil {
		return fmt.Errorf("gpu: cannot launch %s as %+v: %w; check the shape, and the arguments against the parameters", k.name, shape, err)
	}
	return nil
}

func (s Shape) resolve() (cuda.Shape, error) {
	if s.Block == [3]int{} {
		s.Block[0] = 128
	}
	launch := cuda.Shape{SharedBytes: s.SharedBytes}
	for axis, threads := range s.Threads {
		block := max(s.Block[axis], 1)
		launch.Block[axis], launch.Grid[axis] = block, number.CeilDiv(threads, block)
		if min(threads, s.Block[axis], s.SharedBytes, launch.Grid[axis]) < 0 || max(block, launch.Grid[axis], s.SharedBytes) > math.MaxInt32 {
			return launch, errors.New("a count is out of range")
		}
	}
	return launch, nil
}

// pack appends an argument where C would put it in a struct.
func (k *Kernel) pack(packed []byte, role string, arg any) ([]byte, error) {
	if b, ok := arg.(interface{ span() device.Span }); ok {
		// What the kernel does with it is unknown, so only the least is assumed.
		if err := check(role, b.span(), k.rank, guard.Box, 0); err != nil {
			return nil, err
		}
		arg = uint64(uintptr(device.Address(b.span().Bytes())))
	}
	var alignment int
	switch v := arg.(type) {
	case int:
		arg, alignment = int64(v), 8
	case [3]int:
		arg, alignment = [3]int64{int64(v[0]), int64(v[1]), int64(v[2])}, 8
	case int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64, complex64, complex128:
		alignment = binary.Size(v)
	default:
		return nil, fmt.Errorf("gpu: %s is a %T; pass a Buffer, a number or a [3]int, and for a field its Buffer", role, arg)
	}
	padding := make([]byte, memory.RoundUp(len(packed), alignment)-len(packed))
	return binary.Append(append(packed, padding...), binary.NativeEndian, arg)
}
