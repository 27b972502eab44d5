package stepwise

import (
	"fmt"
	"github.com/pencilfft/pencil/internal/schedule"
	"os"
	"strconv"
	"time"
)

func knob(name string, value int) int {
	if n, err := strconv.Atoi(os.Getenv("FLOW_" + name)); err == nil {
		return n
	}
	return value
}

var dumped int

func dump(source string) {
	if dir := os.Getenv("FLOW_DUMP"); dir != "" {
		dumped++
		_ = os.WriteFile(dir+"/"+strconv.Itoa(100+dumped)+".cu", []byte(source), 0o666)
	}
}

func (r *Runner) timed(s *schedule.Schedule, p *schedule.Pass, launch func()) func() {
	return func() {
		launch()
		if knob("TIME", 0) == 0 || s.Name != "a time step" {
			return
		}
		best := time.Hour
		for range 3 {
			_ = r.branch.Sync()
			start := time.Now()
			for range 4 {
				launch()
			}
			_ = r.branch.Sync()
			best = min(best, time.Since(start)/4)
		}
		n := 0
		for _, op := range p.Ops {
			if op.Kind == schedule.Compact {
				n++
			}
		}
		if p.Ops[0].Kind != schedule.Visit {
			fmt.Printf("%v%d:%d%d=%d ", p.Axis, n, len(p.Src), len(p.Dst), best.Microseconds())
		}
	}
}
