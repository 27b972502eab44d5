/* The caller's own bricks and padded arrays. */
#include "checks.h"

/* Fills a brick, or counts the values in which it differs from that. */
static int visit_brick(const pencil_brick *b, formula *value, int filling) {
  pencil_field f = {grid, PENCIL_X, PENCIL_FLOAT_COMPLEX, b->data, b->count, {b->ghosts[0], b->ghosts[1], b->ghosts[2]}, {b->pitch[0], 0}};
  int at[3], wrong = 0;
  for (size_t n = 0; n < f.count; n++) {
    double complex want = point_of(&f, &b->box, n, at) && value ? value(at) : unset;
    if (filling) set(&f, n, want);
    wrong += get(&f, n) != want;
  }
  return wrong;
}

/* Six bricks of 4x3x4, with ghosts along y and padded rows, are dealt out to the ranks in turn. */
void test_bricks(int ranks, int pencil) {
  static float complex arrays[6][7 * 5 * 4];
  pencil_grid g = grid_of(8, 9, 4);
  pencil_brick own[6];
  size_t count = 0;
  for (int n = layout_of(g).rank; n < 6; n += ranks) {
    own[count++] = (pencil_brick){{{n % 2 * 4, n / 2 * 3, 0}, {n % 2 * 4 + 4, n / 2 * 3 + 3, 4}}, arrays[n], 7 * 5 * 4, {0, 1, 0}, {7, 0}};
  }
  pencil_bricks plan;
  FAILS(pencil_bricks_create(g, pencil, PENCIL_FLOAT, own, layout_of(g).rank == 5 % ranks ? count - 1 : count, &plan), PENCIL_ERROR,
        "none holds the point (4, 6, 0)");
  OK(pencil_bricks_create(g, pencil, PENCIL_FLOAT_COMPLEX, own, count, &plan));
  pencil_field f = padded_field(g, pencil, PENCIL_FLOAT_COMPLEX, 11, NULL), other = f;
  for (int started = 0; started < 2; started++) {
    pencil_request request = {0};
    fill(&f, NULL);
    for (size_t n = 0; n < count; n++) visit_brick(&own[n], numbered, 1);
    OK(started ? pencil_from_bricks_start(plan, &f, own, count, &request) : pencil_from_bricks(plan, &f, own, count));
    OK(pencil_wait(&request));
    EXPECT(holds(&f, numbered, 0));
    for (size_t n = 0; n < count; n++) visit_brick(&own[n], NULL, 1);
    OK(started ? pencil_to_bricks_start(plan, own, count, &f, &request) : pencil_to_bricks(plan, own, count, &f));
    OK(pencil_wait(&request));
    for (size_t n = 0; n < count; n++) EXPECT(visit_brick(&own[n], numbered, 0) == 0);
  }
  FAILS(pencil_to_bricks(plan, own, count - 1, &f), PENCIL_ERROR, "the plan was made for");
  FAILS(pencil_to_bricks(plan, NULL, count, &f), PENCIL_ERROR, "null");
  FAILS((other.type = PENCIL_DOUBLE, pencil_to_bricks(plan, own, count, &other)), PENCIL_ERROR, "complex64 ones are needed");
  FAILS((own[0].count = 9, pencil_to_bricks(plan, own, count, &f)), PENCIL_ERROR, "brick 0: its array has 9 values");
  OK(pencil_bricks_free(plan));
  FAILS(pencil_bricks_free(plan), PENCIL_ERROR_HANDLE, "bricks");
  OK(pencil_grid_free(g));
}

static int padded_nx;
static double complex summed_mode(const int at[3]) {
  double complex sum = 0;
  for (int n = 0; n < padded_nx * 6 * 4; n++) {
    int p[3] = {n % padded_nx, n / padded_nx % 6, n / padded_nx / 6};
    sum += real_wave(p) * cexp(-2 * M_PI * I * (1.0 * at[0] * p[0] / padded_nx + at[1] * p[1] / 6.0 + at[2] * p[2] / 4.0));
  }
  return sum;
}

/* Rows are padded as for FFTW in place. */
void test_padding(int nx) {
  pencil_grid g = grid_of(padded_nx = nx, 6, 4);
  size_t row = 2 * (nx / 2 + 1);
  pencil_field x = padded_field(g, PENCIL_X, PENCIL_DOUBLE, row, real_wave), y = padded_field(g, PENCIL_Y, PENCIL_DOUBLE, row, NULL), uh, bad;
  OK(pencil_transpose(&y, &x));
  EXPECT(holds(&y, real_wave, 0) && holds(&x, real_wave, 0));
  pencil_request request;
  fill(&x, NULL);
  OK(pencil_transpose_start_buffered(PENCIL_X, &y, &request));
  OK(pencil_wait_buffered(&x, &request));
  OK(pencil_transpose(&x, &x));
  EXPECT(holds(&x, real_wave, 0));
  FAILS((bad = x, bad.count = 1, pencil_transpose(&y, &bad)), PENCIL_ERROR, "needs at least");
  FAILS((bad = x, bad.pitch[0] = 1, pencil_transpose(&y, &bad)), PENCIL_ERROR, "a row pitch of 1");
  FAILS((bad = x, pencil_field_alloc(&bad)), PENCIL_ERROR, "no pitch");

  pencil_fft fft;
  OK(pencil_fft_create(g, &(pencil_fft_config){PENCIL_DOUBLE, PENCIL_DOUBLE_COMPLEX, PENCIL_X, {0}, PENCIL_SCALE_BACKWARD}, &fft));
  OK(pencil_fft_spectrum(fft, &uh));
  uh.data = x.data = realloc(x.data, (x.count + 2 * uh.count) * sizeof(double));
  OK(pencil_fft_forward(fft, &uh, &x));
  EXPECT(holds(&uh, summed_mode, 1e-12));
  OK(pencil_fft_backward(fft, &x, &uh));
  OK(pencil_transpose(&y, &x));
  EXPECT(holds(&y, real_wave, 1e-14));
  OK(pencil_fft_free(fft));
  OK(pencil_grid_free(g));
}
