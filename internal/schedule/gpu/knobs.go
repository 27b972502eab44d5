package gpu

import (
	"fmt"
	"slices"
)

type knobs map[string]int

var defaultKnobs = knobs{"REPEAT": 1, "NOWAIT": 0, "IN": 0, "OUT": 0, "PIN": 1, "POUT": 1, "RIN": 2}

func (k knobs) get(name string, otherwise int) int {
	if v, ok := k[name]; ok {
		return v
	}
	return otherwise
}

func (k knobs) defines() string {
	var all []string
	for name, v := range defaultKnobs {
		if slices.Contains([]string{"IN", "OUT", "PIN", "POUT", "RIN"}, name) {
			all = append(all, fmt.Sprintf("#define %s Caching(%d)\n", name, k.get(name, v)))
		} else {
			all = append(all, fmt.Sprintf("#define %s %d\n", name, k.get(name, v)))
		}
	}
	slices.Sort(all)
	return fmt.Sprint(all)[1 : len(fmt.Sprint(all))-1]
}

func (k knobs) apply(c *lineCode, axis string) {
	if r := k[axis+"rad"]; r != 0 {
		for c.radices = nil; r > 0; r /= 100 {
			c.radices = slices.Insert(c.radices, 0, r%100)
		}
	}
	c.threads = k.get(axis+"T", c.threads)
}
