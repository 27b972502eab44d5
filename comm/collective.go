package comm

import (
	"cmp"
	"reflect"

	"github.com/pencilfft/pencil/internal/group"
)

// An Op combines the values of different ranks, element by element.
type Op int

// The operations. Min and Max need real numbers, and in a reduction they pass
// on a NaN. And, Or and Xor work on the bits of integers.
const (
	Sum  = Op(group.Sum)
	Prod = Op(group.Prod)
	Min  = Op(group.Min)
	Max  = Op(group.Max)
	And  = Op(group.And)
	Or   = Op(group.Or)
	Xor  = Op(group.Xor)

	Replace = Op(group.Replace) // for windows: store the new value
	NoOp    = Op(group.NoOp)    // for windows: keep the old value
)

// String returns the operation's name.
func (op Op) String() string { return group.Op(op).String() }

func kindOf[T Elem]() reflect.Kind { return reflect.TypeFor[T]().Kind() }

// Bcast copies root's buf into every other rank's.
func Bcast[T Elem](c *Comm, buf []T, root int) error {
	return c.group().Bcast(group.Bytes(buf), root)
}

// Ibcast starts a [Bcast].
func Ibcast[T Elem](c *Comm, buf []T, root int) (*Request, error) {
	return start[T](c, func(r *group.Request) { c.group().Ibcast(r, group.Bytes(buf), root) })
}

// Reduce combines every rank's src into root's dst, which may be src. Other
// ranks' dst is ignored. For a given size and root, the result has the same
// bits in every run and on every back end.
func Reduce[T Elem](c *Comm, dst, src []T, op Op, root int) error {
	return c.group().Reduce(group.Bytes(dst), group.Bytes(src), kindOf[T](), group.Op(op), root)
}

// Allreduce is [Reduce] with the same result in every rank's dst.
func Allreduce[T Elem](c *Comm, dst, src []T, op Op) error {
	return c.group().Allreduce(group.Bytes(dst), group.Bytes(src), kindOf[T](), group.Op(op))
}

// Gather collects every rank's src, all of one length, in root's dst in rank
// order. Other ranks' dst is ignored. src may be the caller's own block of dst,
// and must not overlap it otherwise.
func Gather[T Elem](c *Comm, dst, src []T, root int) error {
	to, err := cutEvenlyFor(c, src, "dst", dst)
	if err != nil && c.Rank() == root {
		return err
	}
	return c.group().Gather(to, group.Bytes(src), root)
}

// Gatherv is [Gather] into blocks of any lengths. Only root's blocks matter.
func Gatherv[T Elem](c *Comm, dst []T, blocks Blocks, src []T, root int) error {
	to, err := cutFor(c, src, "dst", dst, blocks)
	if err != nil && c.Rank() == root {
		return err
	}
	return c.group().Gather(to, group.Bytes(src), root)
}

// Scatter hands out root's src in rank order, len(dst) elements to each rank.
// Other ranks' src is ignored. dst may be the caller's own block of src, and must
// not overlap it otherwise.
func Scatter[T Elem](c *Comm, dst, src []T, root int) error {
	from, err := cutEvenlyFor(c, dst, "src", src)
	if err != nil && c.Rank() == root {
		return err
	}
	return c.group().Scatter(group.Bytes(dst), from, root)
}

// Scatterv is [Scatter] from blocks of any lengths. Only root's blocks matter.
func Scatterv[T Elem](c *Comm, dst, src []T, blocks Blocks, root int) error {
	from, err := cutFor(c, dst, "src", src, blocks)
	if err != nil && c.Rank() == root {
		return err
	}
	return c.group().Scatter(group.Bytes(dst), from, root)
}

// Allgather is [Gather] into every rank's dst.
func Allgather[T Elem](c *Comm, dst, src []T) error {
	if _, err := cutEvenlyFor(c, src, "dst", dst); err != nil {
		return err
	}
	return c.group().Allgather(group.Bytes(dst), group.Bytes(src))
}

// Iallgather starts an [Allgather].
func Iallgather[T Elem](c *Comm, dst, src []T) (*Request, error) {
	if _, err := cutEvenlyFor(c, src, "dst", dst); err != nil {
		return nil, err
	}
	return start[T](c, func(r *group.Request) { c.group().Iallgather(r, group.Bytes(dst), group.Bytes(src)) })
}

// Allgatherv is [Allgather] into blocks of any lengths.
func Allgatherv[T Elem](c *Comm, dst []T, blocks Blocks, src []T) error {
	to, err := cutFor(c, src, "dst", dst, blocks)
	if err != nil {
		return err
	}
	return c.group().Exchange(to, func(int) []byte { return group.Bytes(src) })
}

// Alltoall cuts dst and src into one equal block for each rank. It sends src's
// r-th block to rank r, and receives dst's r-th block from it. dst and src must
// not overlap.
func Alltoall[T Elem](c *Comm, dst, src []T) error {
	if err := checkAlltoall(c, dst, src); err != nil {
		return err
	}
	return c.group().Alltoall(group.Bytes(dst), group.Bytes(src))
}

// Ialltoall starts an [Alltoall].
func Ialltoall[T Elem](c *Comm, dst, src []T) (*Request, error) {
	if err := checkAlltoall(c, dst, src); err != nil {
		return nil, err
	}
	return start[T](c, func(r *group.Request) { c.group().Ialltoall(r, group.Bytes(dst), group.Bytes(src)) })
}

func checkAlltoall[T Elem](c *Comm, dst, src []T) error {
	n := len(src) / c.Size()
	return cmp.Or(checkLen(c, "src", src, n), checkLen(c, "dst", dst, n), checkApart(dst, src))
}

// Alltoallv is [Alltoall] with blocks of any lengths. Each block of dst must be
// as long as the block that its rank sends.
func Alltoallv[T Elem](c *Comm, dst []T, dstBlocks Blocks, src []T, srcBlocks Blocks) error {
	r, err := Ialltoallv(c, dst, dstBlocks, src, srcBlocks)
	if err != nil {
		return err
	}
	return r.Wait()
}

// Ialltoallv starts an [Alltoallv].
func Ialltoallv[T Elem](c *Comm, dst []T, dstBlocks Blocks, src []T, srcBlocks Blocks) (*Request, error) {
	to, dstErr := cut(c, "dst", dst, dstBlocks)
	from, srcErr := cut(c, "src", src, srcBlocks)
	if err := cmp.Or(dstErr, srcErr, checkApart(dst, src)); err != nil {
		return nil, err
	}
	return start[T](c, func(r *group.Request) { c.group().Iexchange(r, to, from) })
}
