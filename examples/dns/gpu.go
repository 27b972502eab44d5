package main

import (
	"github.com/pencilfft/pencil/decomp"
	"github.com/pencilfft/pencil/fft"
)

// onGPU returns stresses and advance as CUDA C++, for one point at a time.
func onGPU(stage *int) fft.CUDA {
	return fft.CUDA{
		Variables: map[string]decomp.Variable{
			"stage": decomp.NumberVariable(stage), "dt": decomp.NumberVariable(&flags.Dt), "nu": decomp.NumberVariable(&flags.Nu),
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
