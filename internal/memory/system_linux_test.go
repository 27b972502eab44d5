package memory

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func files(texts map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for name, text := range texts {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return root
}

func TestCgroupRoom(t *testing.T) {
	assert.Equal(t, 1000-700+150, cgroupRoom(files(map[string]string{
		"proc/self/cgroup":                  "0::/job/task\n",
		"sys/fs/cgroup/job/task/memory.max": "max\n",
		"sys/fs/cgroup/job/memory.max":      "1000\n",
		"sys/fs/cgroup/job/memory.current":  "700\n",
		"sys/fs/cgroup/job/memory.stat":     "anon 550\ninactive_file 100\nactive_file 50\n",
	})), "version 2, limited above the task")
	assert.Equal(t, 400, cgroupRoom(files(map[string]string{
		"proc/self/cgroup":                           "5:cpu,cpuacct:/other\n4:memory:/outside/view\n",
		"sys/fs/cgroup/memory/memory.limit_in_bytes": "500\n",
		"sys/fs/cgroup/memory/memory.usage_in_bytes": "100\n",
	})), "version 1, in a container")
	assert.Equal(t, maxBytes, cgroupRoom(files(nil)))
}

func TestSystemRoom(t *testing.T) {
	assert.Equal(t, 5<<10, systemRoom(files(map[string]string{"proc/meminfo": "MemAvailable:  3 kB\nSwapFree: 2 kB\n"})))
	assert.Equal(t, maxBytes, systemRoom(files(nil)))
}

func TestAddressSpaceLimitIsRespected(t *testing.T) {
	var before, now unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &before))
	lowered := unix.Rlimit{Cur: uint64(readTable(os.DirFS("/"), "proc/self/status")["VmSize"]) + 512<<20, Max: before.Max}
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &lowered))
	defer func() { assert.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &before)) }()
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &now))
	if now != lowered {
		t.Skip("this system ignores address-space limits, as qemu-user does")
	}
	_, err := Bytes(1 << 30)
	assert.ErrorContains(t, err, "1.0 GiB needed")
}
