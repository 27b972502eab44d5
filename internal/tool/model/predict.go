package model

import (
	"cmp"
	"fmt"

	"github.com/pencilfft/pencil/bench"
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/internal/number"
	"github.com/pencilfft/pencil/internal/schedule"
	"github.com/pencilfft/pencil/transpose"
)

// The workloads, which are the benchmarks of the same names.
const (
	Transpose = "transpose" // a real field from X to Y to Z to Y to X
	FFT       = "fft"       // real to complex, and back
	TGV       = "tgv"       // a Navier-Stokes step
)

const (
	// MaxRanks is the largest job.
	MaxRanks        = 1 << 17
	maxRanksPerNode = 1 << 10
	// blocksToList bounds the work of a prediction. A larger job is judged by some of its nodes.
	blocksToList   = 1 << 19
	maxNodesBlocks = 1 << 22
)

// A Job is what to predict.
type Job struct {
	Workload     string           `json:"workload"`
	Method       transpose.Method `json:"method"`
	Size         decomp.Size      `json:"size"`
	Procs        decomp.Procs     `json:"procs"` // zero means the library's choice
	Ranks        int              `json:"ranks"`
	RanksPerNode int              `json:"ranks_per_node"`
	Proxies      int              `json:"proxies,omitempty"` // on each node, under offload; zero means 1
	Precision    int              `json:"precision"`         // 64 or 32
	// Goroutines says that the ranks are one process, and need no staging between them.
	Goroutines bool `json:"goroutines,omitempty"`
	// DPUs says that the proxies of offload are on DPUs, and NoSpareCore that they share the ranks' cores.
	DPUs        bool `json:"dpus,omitempty"`
	NoSpareCore bool `json:"no_spare_core,omitempty"`
	// Overlap and Periodic are for a time step, whose walls are otherwise free-slip.
	Overlap  bool `json:"overlap,omitempty"`
	Periodic bool `json:"periodic,omitempty"`
}

// A Prediction is the cost of one run of a job, on its slowest and on its fullest node.
type Prediction struct {
	Modelled bool `json:"modelled"` // always true, to set it apart from a measurement
	Job
	Nodes int `json:"nodes"`
	// TimeMS is less than the sum of its three parts where they overlap.
	TimeMS    float64 `json:"time_ms"`
	ComputeMS float64 `json:"compute_ms"`
	CopyMS    float64 `json:"copy_ms"`
	WireMS    float64 `json:"wire_ms"`
	// Parts divides TimeMS as a benchmark does.
	Parts bench.Parts `json:"parts"`
	// These are sums over a node's ranks. LinkBytes is what it sends to other nodes.
	LinkBytes    int `json:"node_link_bytes"`
	FieldBytes   int `json:"node_field_bytes"`
	ScratchBytes int `json:"node_scratch_bytes"`
}

// A cost is one node's times in seconds, and its bytes.
type cost struct {
	time, compute, copy, wire float64
	link, fields, scratch     int
	// A rank spends the time in computing, of which some hides a transfer, in packing, and in waiting.
	computing, hidden, packing float64
}

func (c cost) parts(rank int) bench.Parts {
	return bench.Parts{
		Rank: rank, TotalMS: 1000 * c.time, ComputeMS: 1000 * exact(c.computing-c.hidden), HiddenMS: 1000 * exact(c.hidden),
		PackMS: 1000 * c.packing, WaitMS: 1000 * exact(c.time-c.computing-c.packing),
	}
}

// exact drops what rounding leaves of a difference of equal times.
func exact(seconds float64) float64 {
	if seconds < 1e-12 {
		return 0
	}
	return seconds
}

// Predict returns the job's cost, with its process grid filled in.
func (m Machine) Predict(j Job) (Prediction, error) {
	layout, err := decomp.NewLayout(j.Size, j.Procs, j.Ranks)
	if err != nil {
		return Prediction{}, err
	}
	j.Procs = layout.Procs
	if err := cmp.Or(CheckWorkload(j.Workload), j.check(), m.check(j)); err != nil {
		return Prediction{}, fmt.Errorf("pencil: %w", err)
	}
	j.RanksPerNode = min(j.RanksPerNode, j.Ranks)
	if j.Method == transpose.Auto {
		if j.Method = transpose.Shm; j.RanksPerNode == 1 && j.Ranks > 1 {
			j.Method = transpose.Alltoallv
		}
	}
	j.DPUs = j.DPUs && j.Method == transpose.Offload
	costOf, err := j.plan()
	if err != nil {
		return Prediction{}, fmt.Errorf("pencil: %w", err)
	}

	p := Prediction{Modelled: true, Job: j, Nodes: number.CeilDiv(j.Ranks, j.RanksPerNode)}
	samples := min(p.Nodes, max(2, blocksToList/j.nodeBlocks()))
	for i := range samples {
		// The last node is always among them, for the last ranks have the largest boxes.
		number := p.Nodes - 1 - i*(p.Nodes-1)/max(samples-1, 1)
		first := number * j.RanksPerNode
		c := costOf(node{m, j, first, min(first+j.RanksPerNode, j.Ranks)})
		if 1000*c.time > p.TimeMS {
			p.TimeMS, p.ComputeMS, p.CopyMS, p.WireMS = 1000*c.time, 1000*c.compute, 1000*c.copy, 1000*c.wire
			p.Parts = c.parts(first)
		}
		p.LinkBytes, p.FieldBytes, p.ScratchBytes = max(p.LinkBytes, c.link), max(p.FieldBytes, c.fields), max(p.ScratchBytes, c.scratch)
	}
	return p, nil
}

// plan returns what finds a node's cost.
func (j Job) plan() (func(node) cost, error) {
	switch j.Workload {
	case FFT:
		pair, err := newPair(j)
		return pair.cost, err
	case TGV:
		step, err := newTimeStep(j)
		return step.cost, err
	}
	return node.cycle, nil
}

// CheckWorkload returns an error unless the model has a workload.
func CheckWorkload(name string) error {
	if name != Transpose && name != FFT && name != TGV {
		return fmt.Errorf("the model has no workload %.40q; use %s, %s or %s", name, Transpose, FFT, TGV)
	}
	return nil
}

func (j Job) check() error {
	switch {
	case j.Workload == TGV && !j.Periodic && min(j.Size[0], j.Size[1], j.Size[2]) < 2:
		return fmt.Errorf("%v is flat, and two walls need at least 2 nodes; use --bc periodic", j.Size)
	case j.Precision != 64 && j.Precision != 32:
		return fmt.Errorf("the precision is %d; use 64 or 32", j.Precision)
	case j.Ranks > MaxRanks:
		return fmt.Errorf("%d ranks: the model takes up to %d", j.Ranks, MaxRanks)
	case j.RanksPerNode < 1 || j.RanksPerNode > maxRanksPerNode:
		return fmt.Errorf("%d ranks a node: use from 1 to %d", j.RanksPerNode, maxRanksPerNode)
	case j.Proxies < 0:
		return fmt.Errorf("%d proxies a node: use at least 1", j.Proxies)
	case max(j.Size[0], j.Size[1], j.Size[2]) > schedule.MaxLength:
		return fmt.Errorf("%v is too long: the model takes up to %d points along an axis", j.Size, schedule.MaxLength)
	case j.nodeBlocks() > maxNodesBlocks:
		return fmt.Errorf("on the process grid %v a node has %d blocks, and the model takes up to %d; give a squarer one with --procs",
			j.Procs, j.nodeBlocks(), maxNodesBlocks)
	}
	return nil
}

// nodeBlocks bounds the blocks that a node sends on the way from X to Z.
func (j Job) nodeBlocks() int {
	longest := max(j.Size[0], j.Size[1], j.Size[2])
	return min(j.RanksPerNode, j.Ranks) * (min(j.Procs[0], longest) + min(j.Procs[1], longest))
}
