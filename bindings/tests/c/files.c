/* Files of every format. */
#include "checks.h"

/* files.py writes and checks the other side. */
void test_formats(void) {
  pencil_field x = padded_field(grid, PENCIL_X, PENCIL_FLOAT, NX + 2, NULL), y = new_field(grid, PENCIL_Y, PENCIL_DOUBLE, (int[]){1, 0, 1}, NULL);
  pencil_field z = new_field(grid, PENCIL_Z, PENCIL_DOUBLE_COMPLEX, no_ghosts, NULL);
  OK(pencil_read(&y, "theirs.h5:/écoulement/p"));
  OK(pencil_read(&z, "theirs.h5:/modes"));
  OK(pencil_read_component(&x, "theirs.h5:/velocity", 1));
  EXPECT(holds(&x, numbered, 0) && holds(&y, numbered, 0) && holds(&z, numbered, 0));
  fill(&x, NULL);
  OK(pencil_read_component(&x, "velocity.npy", 2));
  FAILS(pencil_read(&x, "velocity.npy"), PENCIL_ERROR, "component");
  FAILS(pencil_read_component(&x, "velocity.npy", 3), PENCIL_ERROR, "component");
  FAILS(pencil_read_component(&x, "velocity.npy", -1), PENCIL_ERROR, "component");
  FAILS(pencil_read(&x, "missing.h5:/u"), PENCIL_ERROR_NO_FILE, "missing.h5");
  EXPECT(holds(&x, numbered, 0));

  OK(pencil_write("ours.h5", &y));
  OK(pencil_write("ours.h5:/step/u", &x));
  OK(pencil_write("ours.h5:/step/modes", &z));
  if (layout_of(grid).rank == 0) {
    const pencil_variable variables[] = {
        {0.5, "p", {"ours.h5:/field"}}, {1.5, "p", {"ours.h5:/step/u"}}, {1.5, "u & v", {"ours.h5:/field", "ours.h5:/step/u", "ours.h5:/field"}}};
    double x_of[NX];
    for (int i = 0; i < NX; i++) x_of[i] = i;
    OK(pencil_write_xdmf("ours.xdmf", size, x_of, x_of, x_of, variables, 3));
    FAILS(pencil_write_xdmf("ours.xdmf", size, x_of, x_of, x_of, &(pencil_variable){0, "u", {"a", "b"}}, 1), PENCIL_ERROR, "three for a vector");

    static double record[NX * NY * NZ];
    int marker = slurp(reference_path("field_17x13x11.f64"), record, sizeof record);
    FILE *file = fopen("record.bin", "wb");
    EXPECT(fwrite(&marker, 4, 1, file) && fwrite(record, marker, 1, file) && fwrite(&marker, 4, 1, file) && !fclose(file));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  OK(pencil_read(&y, "record.bin"));
  EXPECT(holds(&y, real_wave, 0));
}

void test_files(void) {
  static char written[2 * NX * NY * NZ * sizeof(double)], wanted[sizeof written];
  pencil_field y = new_field(grid, PENCIL_Y, PENCIL_DOUBLE, (int[]){1, 0, 1}, NULL), z = new_field(grid, PENCIL_Z, PENCIL_FLOAT, no_ghosts, NULL);
  OK(pencil_read(&y, reference_path("field_17x13x11.f64")));
  EXPECT(holds(&y, real_wave, 0));
  OK(pencil_write("u.f64", &y));
  size_t length = slurp(reference_path("field_17x13x11.f64"), wanted, sizeof wanted);
  EXPECT(slurp("u.f64", written, sizeof written) == length && !memcmp(written, wanted, length));
  OK(pencil_write("u.npy", &y));
  OK(pencil_read(&z, "u.npy"));
  EXPECT(holds(&z, real_wave, 0));
  FAILS(pencil_read(&y, "missing.f64"), PENCIL_ERROR_NO_FILE, "missing.f64");
}
