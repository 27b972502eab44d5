package main

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/pencilfft/pencil/internal/proxy"
)

type proxyCmd struct {
	Staging string `placeholder:"SIZE" help:"The most memory in which a proxy holds data on its way (default: 16MiB)."`
}

func (c *proxyCmd) Run() error {
	bytes, err := c.stagingBytes()
	if err != nil {
		return once(err)
	}
	return proxy.Serve(bytes)
}

// stagingBytes returns 0 for the default.
func (c *proxyCmd) stagingBytes() (int, error) {
	if c.Staging == "" {
		return 0, nil
	}
	bytes, err := humanize.ParseBytes(c.Staging)
	if err != nil || bytes < proxy.MinStagingBytes || bytes > math.MaxInt {
		return 0, fmt.Errorf("pencil: --staging is %.40q; give a size such as 64MiB, of at least %s", c.Staging, humanize.IBytes(proxy.MinStagingBytes))
	}
	return int(bytes), nil
}
