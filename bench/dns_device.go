package bench

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
	"github.com/pencilfft/pencil/internal/testing/known"
)

// againstCuFFTPair makes cuFFT's real pair of g's size the trial's baseline, on one rank with a GPU.
func againstCuFFTPair(t *trial, g *decomp.Grid) error {
	if !aloneOnCard(g) {
		return nil
	}
	points, err := decomp.NewField[float64](g, decomp.X)
	if err != nil {
		return err
	}
	// A card works faster on zeros.
	noise, err := decomp.NewLoop(g, decomp.X, decomp.LoopConfig{
		Body: "u = sin(double(i + j * j + k * k * k));", Variables: map[string]decomp.Variable{"u": decomp.FieldVariable(points)},
	})
	if err == nil {
		err = noise.Run()
	}
	if err != nil {
		return err
	}
	return againstCuFFT(t, known.Batch[float64]{points}, false)
}

// onGPU returns the example's CUDA source.
func (f *spectralFlow) onGPU() fft.CUDA {
	return fft.CUDA{
		Variables: map[string]decomp.Variable{
			"stage": decomp.NumberVariable(&f.stage), "dt": decomp.NumberVariable(&f.dt), "nu": decomp.NumberVariable(&f.viscosity),
		},
		Physical: `
const Real u = in[0], v = in[1], w = in[2];
out[0] = u * u - w * w, out[1] = u * v, out[2] = u * w, out[3] = v * v - w * w, out[4] = v * w;`,
		After: `
const double reach = dt * (stage < 2 ? 0.5 : stage == 2 ? 1 : 1.0 / 6);
const double wave[3] = {kx, ky, kz}, squared = kx * kx + ky * ky + kz * kz;
const Complex force[3] = {kx * in[0] + ky * in[1] + kz * in[2], kx * in[1] + ky * in[3] + kz * in[4], kx * in[2] + ky * in[4]};
const Complex pressure = (kx * force[0] + ky * force[1] + kz * force[2]) * (1 / fmax(squared, 1.0));
for (int c = 0; c < 3; c++) {
	const Complex u = out[c], sum = stage > 0 ? out[3 + c] : u, now = stage > 1 ? out[6 + c] : sum;
	const Complex change = reach * (timesI(wave[c] * pressure - force[c]) - nu * squared * now);
	if (stage == 2) out[3 + c] = sum + 2 * now;
	if (stage == 3) out[c] = (sum + now - u) * (1.0 / 3) + change;
	else out[stage == 0 ? 3 + c : 6 + c] = u + change;
}`,
	}
}
