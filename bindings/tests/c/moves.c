/* Transposes, shared memory and halos. */
#include "checks.h"

void test_transposes(pencil_grid g) {
  for (int type = PENCIL_FLOAT; type <= PENCIL_DOUBLE_COMPLEX; type++) {
    for (int from = PENCIL_X; from <= PENCIL_Z; from++) {
      int to = (from + 1 + type % 2) % 3;
      pencil_field src = new_field(g, from, type, (int[]){1, 0, 2}, numbered), dst = new_field(g, to, type, (int[]){0, 1, 1}, NULL);
      OK(pencil_transpose(&dst, &src));
      EXPECT(holds(&dst, numbered, 0) && holds(&src, numbered, 0));
      free(src.data);
      free(dst.data);
    }
  }
}

/* Later rounds have more in flight than the ranks first agreed on, and odd ranks wait in reverse. */
void test_started_transposes(void) {
  enum { MOST = 4 };
  formula *values[] = {numbered, real_wave};
  pencil_field src[MOST], dst[MOST];
  pencil_request requests[MOST];
  for (int buffered = 0; buffered < 2; buffered++) {
    for (int round = 0; round < 7; round++) {
      int count = round < 4 ? 2 : MOST;
      for (int n = 0; n < count; n++) {
        src[n] = new_field(grid, PENCIL_Y, PENCIL_DOUBLE, no_ghosts, values[(n + round) % 2]);
        dst[n] = new_field(grid, PENCIL_Z, PENCIL_DOUBLE, no_ghosts, NULL);
        OK(buffered ? pencil_transpose_start_buffered(PENCIL_Z, &src[n], &requests[n])
                    : pencil_transpose_start(&dst[n], &src[n], &requests[n]));
        if (buffered) fill(&src[n], NULL);
      }
      for (int done = round != 1; !done;) OK(pencil_test(requests[0], &done));
      FAILS(buffered ? pencil_wait(&requests[0]) : pencil_wait_buffered(&dst[0], &requests[0]), PENCIL_ERROR, "buffered");
      FAILS(pencil_grid_free(grid), PENCIL_ERROR, "not waited for");
      for (int turn = 0; turn < count; turn++) {
        int n = layout_of(grid).rank % 2 ? count - 1 - turn : turn;
        OK(buffered ? pencil_wait_buffered(&dst[n], &requests[n]) : pencil_wait(&requests[n]));
        EXPECT(requests[n].id == 0 && holds(&dst[n], values[(n + round) % 2], 0));
        OK(pencil_wait(&requests[n]));
        free(src[n].data);
        free(dst[n].data);
      }
    }
  }
}

/* More addresses than the library remembers. */
void test_moving_arrays(void) {
  pencil_field src = new_field(grid, PENCIL_X, PENCIL_FLOAT, no_ghosts, numbered), moved = src;
  pencil_field dst = new_field(grid, PENCIL_X, PENCIL_FLOAT, no_ghosts, NULL);
  float *room = malloc((src.count + 4200) * sizeof(float));
  for (int shift = 0; shift < 4200; shift++) {
    moved.data = memcpy(room + shift, src.data, src.count * sizeof(float));
    memset(dst.data, 0, dst.count * sizeof(float));
    OK(pencil_transpose(&dst, &moved));
    EXPECT(!memcmp(dst.data, src.data, dst.count * sizeof(float)));
  }
}

void test_shared_memory(pencil_grid g) {
  pencil_field x = {.grid = g, .pencil = PENCIL_X, .type = PENCIL_DOUBLE_COMPLEX}, z = x;
  z.pencil = PENCIL_Z;
  OK(pencil_field_alloc(&x));
  OK(pencil_field_alloc(&z));
  EXPECT(z.count == 0 || get(&z, z.count - 1) == 0);
  fill(&x, numbered);
  OK(pencil_transpose(&z, &x));
  EXPECT(holds(&z, numbered, 0));
  pencil_field copy = x;
  OK(pencil_field_free(&x));
  OK(pencil_field_free(&z));
  FAILS(pencil_field_free(&copy), PENCIL_ERROR, "has been freed");
}

void test_halos(void) {
  const int periodic[3] = {1, 0, 1};
  for (int pencil = PENCIL_X; pencil <= PENCIL_Z; pencil++) {
    pencil_field f = new_field(grid, pencil, PENCIL_FLOAT + pencil, (int[]){1, 2, 3}, numbered);
    pencil_request request = {0};
    OK(pencil == PENCIL_Y ? pencil_halo_start(&f, periodic, &request) : pencil_halo(&f, pencil ? periodic : NULL));
    OK(pencil_wait(&request));
    pencil_box box = layout_of(grid).box[pencil];
    for (size_t n = 0; n < f.count; n++) {
      int at[3], inside = 1;
      point_of(&f, &box, n, at);
      for (int axis = 0; axis < 3; axis++) {
        if (pencil && periodic[axis]) at[axis] = (at[axis] + size[axis]) % size[axis];
        inside &= at[axis] >= 0 && at[axis] < size[axis];
      }
      EXPECT(get(&f, n) == as_stored(&f, inside ? numbered(at) : unset));
    }
  }
}
