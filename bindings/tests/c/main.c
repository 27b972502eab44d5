/* Tests every call of pencil.h, by global index and against 2DECOMP&FFT's reference files.
 * Usage: c_tests REFERENCE_FOLDER ROWS COLUMNS [abort|formats] */
#include "checks.h"

#include <fenv.h>

static void test_grid(const int procs[2]) {
  MPI_Comm comm;
  int ranks, rank, fortran_comm;
  OK(pencil_comm(session, &comm));
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_free(&comm);
  OK(pencil_comm_fortran(session, &fortran_comm));
  comm = MPI_Comm_f2c(fortran_comm);
  MPI_Comm_size(comm, &ranks);
  MPI_Comm_free(&comm);
  pencil_layout layout = layout_of(grid);
  EXPECT(ranks == procs[0] * procs[1] && layout.rank == rank);
  EXPECT(!memcmp(layout.size, size, sizeof size) && !memcmp(layout.procs, procs, sizeof layout.procs));

  pencil_box box;
  OK(pencil_grid_box(grid, PENCIL_Y, rank, &box));
  EXPECT(!memcmp(&box, &layout.box[PENCIL_Y], sizeof box));
  OK(pencil_grid_box(grid, PENCIL_Z, 0, &box));
  EXPECT(box.hi[0] == NX / procs[0] && box.hi[1] == NY / procs[1] && box.hi[2] == NZ);
  FAILS(pencil_grid_box(grid, PENCIL_X, ranks, &box), PENCIL_ERROR, "no rank");
}

static void test_mistakes(void) {
  pencil_grid other;
  FAILS(pencil_grid_create(session, &(pencil_grid_config){{8, 8, 8}, {7, 9}, 0, NULL}, &other), PENCIL_ERROR, "7x9");
  FAILS(pencil_grid_create(session, &(pencil_grid_config){{8, 8, 8}, {0}, 0, "fast"}, &other), PENCIL_ERROR, "fast");
  FAILS(pencil_grid_create((pencil_session){grid.id}, &(pencil_grid_config){0}, &other), PENCIL_ERROR_HANDLE, "session");
  FAILS(pencil_grid_with_size(grid, (int[]){0, 1, 1}, &other), PENCIL_ERROR, "0x1x1");
  FAILS(pencil_fft_create(grid, &(pencil_fft_config){0}, &(pencil_fft){0}), PENCIL_ERROR, "no transform");
  FAILS(pencil_poisson_create(grid, &(pencil_poisson_config){.type = PENCIL_DOUBLE, .shift = -1}, &(pencil_poisson){0}), PENCIL_ERROR, "resonance");
  FAILS(pencil_wait(&(pencil_request){1 << 30}), PENCIL_ERROR_HANDLE, "request");

  pencil_field x = new_field(grid, PENCIL_X, PENCIL_DOUBLE, no_ghosts, numbered), y = new_field(grid, PENCIL_Y, PENCIL_DOUBLE, no_ghosts, NULL), bad;
  FAILS(pencil_transpose(NULL, &x), PENCIL_ERROR, "dst is null");
  FAILS((bad = y, bad.count++, pencil_transpose(&bad, &x)), PENCIL_ERROR, "the destination has");
  FAILS((bad = y, bad.data = NULL, pencil_transpose(&bad, &x)), PENCIL_ERROR, "null");
  FAILS((bad = y, bad.type = PENCIL_FLOAT, pencil_transpose(&bad, &x)), PENCIL_ERROR, "same grid and type");
  FAILS((bad = y, bad.type = 9, pencil_transpose(&bad, &x)), PENCIL_ERROR, "type is 9");
  FAILS((bad = y, bad.pencil = 3, pencil_transpose(&bad, &x)), PENCIL_ERROR, "3 is no pencil");
  FAILS((bad = y, bad.ghosts[1] = -1, pencil_transpose(&bad, &x)), PENCIL_ERROR, "negative");
  FAILS((bad = y, bad.data = x.data, pencil_transpose_start(&bad, &x, &(pencil_request){0})), PENCIL_ERROR, "shares storage");
  FAILS(pencil_open(MPI_COMM_NULL, &(pencil_session){0}), PENCIL_ERROR, "MPI_COMM_NULL");
  OK(pencil_transpose(&y, &x));
  EXPECT(holds(&y, numbered, 0));
}

int main(int argc, char **argv) {
  FAILS(pencil_open(MPI_COMM_WORLD, &session), PENCIL_ERROR, "MPI is not running");
  MPI_Init(&argc, &argv);
  reference = argv[1];
  const int procs[2] = {atoi(argv[2]), atoi(argv[3])};
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  int traps = fegetexcept();
  OK(pencil_open(MPI_COMM_WORLD, &session));
  OK(pencil_grid_create(session, &(pencil_grid_config){{NX, NY, NZ}, {procs[0], procs[1]}, 0, NULL}, &grid));
  if (argc > 4 && !strcmp(argv[4], "formats")) {
    test_formats();
    OK(pencil_close(session));
    puts("passed");
    return MPI_Finalize();
  } else if (argc > 4) {
    printf("before the abort");
    pencil_field f = new_field(grid, PENCIL_X, PENCIL_DOUBLE, no_ghosts, NULL);
    if (pencil_read(&f, "missing.f64")) pencil_abort(session, NULL);
  }

  pencil_grid thin = grid_of(1, 5, 1); /* on which some ranks own nothing */
  test_grid(procs);
  test_transposes(grid);
  test_transposes(thin);
  test_started_transposes();
  if (procs[0] * procs[1] == 1) test_moving_arrays();
  test_shared_memory(grid);
  test_shared_memory(thin);
  test_bricks(procs[0] * procs[1], PENCIL_X);
  test_bricks(procs[0] * procs[1], PENCIL_Z);
  test_padding(8);
  test_padding(7);
  test_halos();
  test_transforms();
  test_poisson(PENCIL_DOUBLE, PENCIL_X, 1e-12);
  test_poisson(PENCIL_FLOAT, PENCIL_Z, 2e-5);
  test_problems();
  test_files();
  test_mistakes();
  EXPECT(fegetexcept() == traps);

  int rank = layout_of(grid).rank;
  OK(pencil_grid_free(grid));
  FAILS(pencil_grid_free(thin), PENCIL_ERROR_HANDLE, "grid");
  OK(pencil_close(session));
  FAILS(pencil_close(session), PENCIL_ERROR_HANDLE, "session");
  OK(pencil_open_fortran(MPI_Comm_c2f(MPI_COMM_SELF), &session));
  OK(pencil_grid_create(session, &(pencil_grid_config){{4, 3, 2}, {0}, 2, "pipelined chunks=2"}, &grid));
  test_transposes(grid);
  OK(pencil_close(session));
  if (rank == 0) puts("passed");
  MPI_Finalize();
}
