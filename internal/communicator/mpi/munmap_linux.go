//go:build amd64 || arm64

package mpi

import (
	"os"

	"github.com/pencilfft/pencil/internal/dl"
)

// munmapFrame is guarded by registered.
var munmapFrame [2]uintptr

// reportUnmapped tells the hooks on libc that the pages of a range are going, and leaves them
// as they are. The hooks of UCX, Open MPI, libfabric and MVAPICH act before the system
// call, as any must, and the kernel then refuses an address that does not start a page.
func reportUnmapped(start, end uintptr) {
	page := uintptr(os.Getpagesize())
	first, last := start&^(page-1), (end-1)|(page-1)
	munmapFrame = [2]uintptr{first + 1, last - first}
	dl.Call(munmapAddress(), munmapFrame[:]...)
}
