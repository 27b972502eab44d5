package stepwise

import (
	"os"
	"strconv"
)

func knob(name string, value int) int {
	if n, err := strconv.Atoi(os.Getenv("FLOW_" + name)); err == nil {
		return n
	}
	return value
}
