package offload_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/group"
	"github.com/pencilfft/pencil/internal/proxy"
	"github.com/pencilfft/pencil/internal/ranktest"
	"github.com/pencilfft/pencil/offload"
)

// withProxies returns cfg with so many proxies on each node.
func withProxies(cfg ranktest.Config, proxies int) ranktest.Config {
	cfg.Extra = proxies
	cfg.Runner = func(job comm.Config, body func(*comm.Comm) error) error {
		return offload.Run(offload.Config{Ranks: job.Ranks, Nodes: job.Nodes, Proxies: proxies, StagingBytes: stagingBytes}, body)
	}
	return cfg
}

func TestOneProxyOnEachNode(t *testing.T) {
	ranktest.Run(t, withProxies(ranktest.Config{Backends: ranktest.InProcess | ranktest.Cluster, Ranks: 3}, 1), suite)
}

func TestTwoProxiesOnEachNode(t *testing.T) {
	ranktest.Run(t, withProxies(ranktest.Config{Ranks: 4}, 2), suite)
}

func TestMoreProxiesThanRanks(t *testing.T) {
	ranktest.Run(t, withProxies(ranktest.Config{Backends: ranktest.Goroutines, Ranks: 1}, 3), suite)
}

// Goroutine proxies that use windows put a DPU's path under the race detector.
func TestGoroutineProxiesThroughWindows(t *testing.T) {
	ranktest.Run(t, ranktest.Config{Backends: ranktest.VirtualNodes, Ranks: 6, Nodes: 3,
		Runner: func(job comm.Config, body func(*comm.Comm) error) error {
			cfg := proxy.Config{Ranks: job.Ranks, Nodes: job.Nodes, Proxies: 1, StagingBytes: proxy.MinStagingBytes, AsIfRemote: true}
			return proxy.Run(cfg, func(g *group.Group) error { return body((*comm.Comm)(g)) })
		}}, suite)
}

// TestLaunched is the program that `pencil run` starts for other tests.
func TestLaunched(t *testing.T) {
	if !group.Launched() {
		t.Skip("other tests launch this one")
	}
	ranktest.Run(t, withProxies(ranktest.Config{Backends: ranktest.Goroutines}, 0), func(t *ranktest.T, c *comm.Comm) {
		suite(t, c)
		if c.Rank() == 0 {
			fmt.Printf("suite ran on %d ranks and %d nodes\n", c.Size(), c.Nodes())
		}
	})
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// runOnDPUs has `pencil run` start the suite on two namespace nodes, whose DPUs are two more.
func runOnDPUs(t *testing.T, cfg ranktest.Config, pencil string, flags ...string) {
	self, err := os.Executable()
	require.NoError(t, err)
	cfg.Nodes, cfg.Env = 4, append(cfg.Env, "PENCIL_TEST_BACKENDS=")
	command := ranktest.ClusterCommand(t, cfg, pencil, "run", "--launcher", ranktest.Launcher(t, cfg.Backends),
		"--hostfile", writeFile(t, "hosts", "node2\nnode2\nnode1\n"), "-dpufile", writeFile(t, "dpus", "node3:2\nnode4\n"),
		"--staging", fmt.Sprint(stagingBytes))
	result := ranktest.Exec(t, cfg, append(append(command, flags...), self, "-test.run=^TestLaunched$")...)
	require.Zero(t, result.Status, result.Output())
	require.Contains(t, result.Stdout, "suite ran on 3 ranks and 2 nodes")
}

const command = "github.com/pencilfft/pencil/cmd/pencil"

func TestProxiesOnDPUs(t *testing.T) {
	ranktest.Each(t, ranktest.Config{Backends: ranktest.Cluster}, func(t *testing.T, cfg ranktest.Config) {
		runOnDPUs(t, cfg, ranktest.Build(t, command))
	})
}
