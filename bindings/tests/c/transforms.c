/* Transforms, against the reference files and single waves. */
#include "checks.h"

static double complex spectrum[NX * NY * NZ];
static int modes[3];
static double complex reference_mode(const int at[3]) { return spectrum[at[0] + modes[0] * (at[1] + modes[1] * at[2])]; }

static double complex one_wave(const int at[3]) { return cexp(2 * M_PI * I * (3.0 * at[0] / NX + 12.0 * at[1] / NY + 1.0 * at[2] / NZ)); }
static double complex one_cosine(const int at[3]) {
  return cos(M_PI * 3 * (at[0] + 0.5) / NX) * sin(M_PI * 13 * (at[1] + 1.0) / (NY + 1)) * (at[2] == 1);
}
static double complex wave_mode(const int at[3]) { return at[0] == 3 && at[1] == 12 && at[2] == 1; }
static double complex cosine_mode(const int at[3]) { return wave_mode(at) * NX * (NY + 1); }

static void test_transform(pencil_fft_config config, formula *physical, formula *spectral, double tolerance) {
  pencil_fft fft;
  pencil_field uh;
  OK(pencil_fft_create(grid, &config, &fft));
  OK(pencil_fft_spectrum(fft, &uh));
  uh.data = malloc(uh.count * value_bytes[uh.type]);
  memcpy(modes, layout_of(uh.grid).size, sizeof modes);
  pencil_field u = new_field(grid, config.physical_pencil, config.physical_type, (int[]){0, 1, 0}, physical);
  OK(pencil_fft_forward(fft, &uh, &u));
  EXPECT(holds(&uh, spectral, 100 * tolerance));
  fill(&u, NULL);
  OK(pencil_fft_backward(fft, &u, &uh));
  EXPECT(holds(&u, physical, tolerance) && holds(&uh, spectral, 100 * tolerance));
  FAILS(pencil_fft_forward(fft, &u, &uh), PENCIL_ERROR, "");
  OK(pencil_fft_free(fft));
  FAILS(pencil_fft_forward(fft, &uh, &u), PENCIL_ERROR_HANDLE, "transform");
}

void test_transforms(void) {
  for (int real = PENCIL_FLOAT; real <= PENCIL_DOUBLE; real++) {
    double tolerance = real == PENCIL_FLOAT ? 5e-6 : 2e-14;
    int cplx = real + 2;
    slurp(reference_path("spectrum_x_17x13x11.c128"), spectrum, sizeof spectrum);
    test_transform((pencil_fft_config){real, cplx, PENCIL_X, {0}, PENCIL_SCALE_BACKWARD}, real_wave, reference_mode, tolerance);
    slurp(reference_path("spectrum_z_17x13x11.c128"), spectrum, sizeof spectrum);
    test_transform((pencil_fft_config){real, cplx, PENCIL_Z, {0}, PENCIL_SCALE_BACKWARD}, real_wave, reference_mode, tolerance);
    test_transform((pencil_fft_config){cplx, cplx, PENCIL_X, {0}, PENCIL_SCALE_FORWARD}, one_wave, wave_mode, tolerance);
    test_transform((pencil_fft_config){real, real, PENCIL_X, {PENCIL_DCT2, PENCIL_DST1, PENCIL_NONE}, PENCIL_SCALE_BACKWARD},
                   one_cosine, cosine_mode, tolerance);
  }
}
