package gpu

import (
	"slices"
)

type knobs map[string]int

func (k knobs) get(name string, otherwise int) int {
	if v, ok := k[name]; ok {
		return v
	}
	return otherwise
}

func (k knobs) apply(c *lineCode, axis string) {
	if r := k[axis+"rad"]; r != 0 {
		for c.radices = nil; r > 0; r /= 100 {
			c.radices = slices.Insert(c.radices, 0, r%100)
		}
	}
	c.threads = k.get(axis+"T", c.threads)
}
