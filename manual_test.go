package pencil_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFirstProgram(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(readme), "```go")
	program, rest, _ := strings.Cut(rest, "```")
	source := filepath.Join(t.TempDir(), "main.go")
	require.NoError(t, os.WriteFile(source, []byte(program), 0o600))

	output, err := exec.Command("go", "run", source).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, rest, "prints `"+strings.TrimSpace(string(output))+"`")
}
