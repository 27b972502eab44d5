//go:build (amd64 || arm64) && cgo

package mpi

import (
	"sync"

	"github.com/pencilfft/pencil/internal/dl"
)

// munmapAddress asks the dynamic loader, because with cgo Go's linker refuses a jump through
// the linkage table. That reaches a hook in libc's code or one that interposes, as the MPIs
// set by default, but not one in the table, as UCX_MEM_MMAP_HOOK_MODE=reloc sets.
var munmapAddress = sync.OnceValue(func() uintptr { return dl.Process.Symbol("munmap") })
