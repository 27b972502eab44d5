package exchange

import "fmt"

// useOffload sets the plan's nodeWide and newWire for the job's proxies.
func (p *plan) useOffload() error {
	return fmt.Errorf("%s: method offload needs proxies, and this job has none; "+
		"start it with offload.Run and Proxies, or with pencil run --proxies or --dpufile", p.pkg)
}
