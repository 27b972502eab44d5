/* Fields whose values follow a formula, and the checks on them. */
#include "checks.h"

const int size[3] = {NX, NY, NZ}, no_ghosts[3];
const size_t value_bytes[] = {0, 4, 8, 8, 16};
const double unset = -7;
const char *reference;
pencil_session session;
pencil_grid grid;

void expect(int holds, const char *what, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s is false; the latest error is \"%s\"\n", file, line, what, pencil_error());
  MPI_Abort(MPI_COMM_WORLD, 2);
}

pencil_layout layout_of(pencil_grid g) {
  pencil_layout layout;
  OK(pencil_grid_layout(g, &layout));
  return layout;
}

int point_of(const pencil_field *f, const pencil_box *box, size_t n, int at[3]) {
  int own = 1;
  for (int axis = 0; axis < 3; axis++) {
    size_t extent = box->hi[axis] - box->lo[axis] + 2 * f->ghosts[axis];
    if (axis < 2 && f->pitch[axis]) extent = axis ? f->pitch[1] / f->pitch[0] : f->pitch[0];
    at[axis] = box->lo[axis] - f->ghosts[axis] + (int)(n % extent);
    own &= at[axis] >= box->lo[axis] && at[axis] < box->hi[axis];
    n /= extent;
  }
  return own;
}

double complex get(const pencil_field *f, size_t n) {
  switch (f->type) {
    case PENCIL_FLOAT: return ((float *)f->data)[n];
    case PENCIL_DOUBLE: return ((double *)f->data)[n];
    case PENCIL_FLOAT_COMPLEX: return ((float complex *)f->data)[n];
    default: return ((double complex *)f->data)[n];
  }
}

void set(const pencil_field *f, size_t n, double complex value) {
  switch (f->type) {
    case PENCIL_FLOAT: ((float *)f->data)[n] = creal(value); break;
    case PENCIL_DOUBLE: ((double *)f->data)[n] = creal(value); break;
    case PENCIL_FLOAT_COMPLEX: ((float complex *)f->data)[n] = value; break;
    default: ((double complex *)f->data)[n] = value;
  }
}

double complex real_wave(const int at[3]) {
  int i = at[0], j = at[1], k = at[2];
  return ((7 * i * i + 13 * j * j + 29 * k * k + 3 * i * j + 5 * j * k + 11 * i * k + i + 2 * j + 4 * k) % 257 - 128) / 128.0;
}

double complex numbered(const int at[3]) { return (at[0] + 100 * at[1] + 10000 * at[2]) * (1 - 2 * I); }

void fill(const pencil_field *f, formula *value) {
  pencil_box box = layout_of(f->grid).box[f->pencil];
  int at[3];
  for (size_t n = 0; n < f->count; n++) set(f, n, point_of(f, &box, n, at) && value ? value(at) : unset);
}

double complex as_stored(const pencil_field *f, double complex value) {
  return f->type <= PENCIL_DOUBLE ? creal(value) : value;
}

int holds(const pencil_field *f, formula *value, double tolerance) {
  pencil_box box = layout_of(f->grid).box[f->pencil];
  int at[3], right = 1;
  for (size_t n = 0; n < f->count; n++) {
    right &= cabs(get(f, n) - as_stored(f, point_of(f, &box, n, at) ? value(at) : unset)) <= tolerance;
  }
  return right;
}

pencil_field new_field(pencil_grid g, int pencil, int type, const int ghosts[3], formula *value) {
  pencil_field f = {g, pencil, type, NULL, 1, {ghosts[0], ghosts[1], ghosts[2]}, {0}};
  pencil_box box = layout_of(g).box[pencil];
  for (int axis = 0; axis < 3; axis++) f.count *= box.hi[axis] - box.lo[axis] + 2 * ghosts[axis];
  f.data = malloc(f.count * value_bytes[type]);
  fill(&f, value);
  return f;
}

pencil_field padded_field(pencil_grid g, int pencil, int type, size_t row, formula *value) {
  pencil_box box = layout_of(g).box[pencil];
  pencil_field f = {.grid = g, .pencil = pencil, .type = type, .pitch = {row, row * (box.hi[1] - box.lo[1] + 1)}};
  f.count = f.pitch[1] * (box.hi[2] - box.lo[2]);
  f.data = malloc(f.count * value_bytes[type]);
  fill(&f, value);
  return f;
}

pencil_grid grid_of(int nx, int ny, int nz) {
  pencil_grid g;
  OK(pencil_grid_with_size(grid, (int[]){nx, ny, nz}, &g));
  return g;
}

const char *reference_path(const char *name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s", reference, name);
  return path;
}

size_t slurp(const char *path, void *into, size_t room) {
  FILE *file = fopen(path, "rb");
  EXPECT(file != NULL);
  size_t length = fread(into, 1, room, file);
  fclose(file);
  return length;
}
