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

var dumped int

func dump(source string) {
	if dir := os.Getenv("FLOW_DUMP"); dir != "" {
		dumped++
		_ = os.WriteFile(dir+"/"+strconv.Itoa(100+dumped)+".cu", []byte(source), 0o666)
	}
}
