/* Poisson problems whose answers are known in closed form. */
#include "checks.h"

/* Periodic in x, between Dirichlet walls in y, and between Neumann ones in z, in a box of 1 x 2 x 3. */
static double x_of[40], y_of[40], z_of[40];
static double complex wall_term(const int at[3]) { return cos(2 * M_PI * x_of[at[0]]) * cos(M_PI * z_of[at[2]] / 3); }
static double complex solution(const int at[3]) { return wall_term(at) * y_of[at[1]]; }
static double complex source(const int at[3]) { return -(4 * M_PI * M_PI + M_PI * M_PI / 9 + 5) * solution(at); }

void test_poisson(int type, int pencil, double tolerance) {
  pencil_poisson solver;
  pencil_poisson_config config = {
      .type = type, .pencil = pencil, .length = {1, 2, 3}, .shift = 5,
      .boundaries = {{0}, {PENCIL_DIRICHLET, PENCIL_DIRICHLET}, {PENCIL_NEUMANN, PENCIL_NEUMANN}}};
  OK(pencil_poisson_create(grid, &config, &solver));
  OK(pencil_poisson_centres(solver, PENCIL_X, x_of, NX));
  OK(pencil_poisson_centres(solver, PENCIL_Y, y_of, NY));
  OK(pencil_poisson_centres(solver, PENCIL_Z, z_of, NZ));
  EXPECT(fabs(y_of[1] - 1.5 * 2 / NY) < 1e-15);
  double wall[NX * NZ];
  for (int n = 0; n < NX * NZ; n++) wall[n] = 2 * creal(wall_term((int[]){n % NX, 0, n / NX}));
  FAILS(pencil_poisson_set_wall(solver, PENCIL_Y, PENCIL_HIGH, wall, NX), PENCIL_ERROR, "17x1x11");
  OK(pencil_poisson_set_wall(solver, PENCIL_Y, PENCIL_LOW, wall, NX * NZ));
  OK(pencil_poisson_set_wall(solver, PENCIL_Y, PENCIL_LOW, NULL, 0));
  OK(pencil_poisson_set_wall(solver, PENCIL_Y, PENCIL_HIGH, wall, NX * NZ));
  pencil_field u = new_field(grid, pencil, type, (int[]){1, 1, 1}, NULL), f = new_field(grid, pencil, type, no_ghosts, source);
  OK(pencil_poisson_solve(solver, &u, &f));
  OK(pencil_poisson_solve(solver, &f, &f));
  EXPECT(holds(&u, solution, tolerance) && holds(&f, solution, tolerance));
  OK(pencil_poisson_free(solver));

  double faces[NY + 1];
  for (int j = 0; j <= NY; j++) faces[j] = j * j;
  config.scheme = PENCIL_SECOND_ORDER, config.length[1] = 0, config.stretch_axis = PENCIL_Y;
  config.faces = faces, config.face_count = NY + 1;
  OK(pencil_poisson_create(grid, &config, &solver));
  OK(pencil_poisson_centres(solver, PENCIL_Y, y_of, NY));
  EXPECT(y_of[2] == 6.5);
}

static double radius(const int at[3]) { return hypot(hypot(x_of[at[0]] - 7.4, y_of[at[1]] - 8.1), z_of[at[2]] - 7.3); }
static double complex gaussian(const int at[3]) { return exp(-radius(at) * radius(at) / 2); }
static double complex potential(const int at[3]) { return -sqrt(M_PI / 2) * erf(radius(at) / sqrt(2)) / radius(at); }
static double complex on_faces(const int at[3]) { return cos(M_PI * at[0] / 3) * sin(3 * M_PI * (at[2] + 1) / 8); }
static double complex on_faces_source(const int at[3]) { return (2 * cos(M_PI / 3) + 2 * cos(3 * M_PI / 8) - 4.5) * on_faces(at); }
static double complex sine(const int at[3]) { return sin(x_of[at[0]]); }
static double complex shifted_sine(const int at[3]) { return sine(at) / 1.5; }
static double complex cosine(const int at[3]) { return cos(M_PI * x_of[at[0]] / 16); }
static double complex cosine_source(const int at[3]) { return -M_PI * M_PI / 256 * cosine(at); }
static double complex cosines(const int at[3]) { return cosine(at) * cos(M_PI * y_of[at[1]] / 8); }
static double complex cosines_source(const int at[3]) { return -5 * M_PI * M_PI / 256 * cosines(at); }

static void test_problem(pencil_grid g, pencil_poisson_config config, formula *f, formula *want, double tolerance) {
  pencil_poisson solver;
  double *coordinates[3] = {x_of, y_of, z_of};
  config.type = PENCIL_DOUBLE;
  OK(pencil_poisson_create(g, &config, &solver));
  for (int axis = 0; axis < 3; axis++) OK(pencil_poisson_centres(solver, axis, coordinates[axis], layout_of(g).size[axis]));
  pencil_field u = padded_field(g, config.pencil, PENCIL_DOUBLE, 41, f);
  OK(pencil_poisson_solve(solver, &u, &u));
  EXPECT(holds(&u, want, tolerance));
  OK(pencil_grid_free(g));
}

void test_problems(void) {
  enum { N = PENCIL_NEUMANN, D = PENCIL_DIRICHLET, F = PENCIL_FREE };
  test_problem(grid_of(36, 37, 35), (pencil_poisson_config){.length = {15, 16, 14.5}, .boundaries = {{F, F}, {F, F}, {F, F}}}, gaussian, potential, 1e-10);
  test_problem(grid_of(6, 4, 7),
               (pencil_poisson_config){.scheme = PENCIL_SECOND_ORDER, .pencil = PENCIL_Z, .length = {6, 4, 8}, .boundaries = {[PENCIL_Z] = {D, D}},
                                       .shift = 0.5, .on_faces = {[PENCIL_Z] = 1}},
               on_faces_source, on_faces, 1e-14);
  EXPECT(z_of[0] == 1 && z_of[6] == 7);
  test_problem(grid_of(8, 8, 8), (pencil_poisson_config){.shift = -2.5}, sine, shifted_sine, 1e-14);

  /* A cylinder case's mesh is too coarse at its ends for a wave along y, so a gentler one takes that. */
  pencil_poisson_config refined = {.scheme = PENCIL_COMPACT, .length = {16, 16, 2}, .boundaries = {{N, N}},
                                   .stretch_axis = PENCIL_Y, .stretch_map = PENCIL_CENTRE, .stretch_beta = 0.26};
  test_problem(grid_of(12, 16, 4), refined, cosine_source, cosine, 1e-6);
  EXPECT(y_of[8] - y_of[7] < (y_of[1] - y_of[0]) / 10);
  refined.stretch_beta = 4;
  test_problem(grid_of(12, 40, 4), refined, cosines_source, cosines, 1e-4);
}
