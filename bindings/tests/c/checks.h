/* What the C tests share. Each includes it first. */
#pragma once
#define _GNU_SOURCE
#include <complex.h>
#include <math.h>
#include <pencil.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NX = 17, NY = 13, NZ = 11 };
extern const int size[3], no_ghosts[3];
extern const size_t value_bytes[]; /* by pencil_type */
extern const double unset;
extern const char *reference; /* the folder of the reference files */
extern pencil_session session;
extern pencil_grid grid;

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == PENCIL_OK)
#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(pencil_error(), words))

typedef double complex formula(const int at[3]);

void expect(int holds, const char *what, const char *file, int line);
pencil_layout layout_of(pencil_grid g);
/* Gives the global indices of a field's value n, and whether that is the rank's own, and no ghost or padding. */
int point_of(const pencil_field *f, const pencil_box *box, size_t n, int at[3]);
double complex get(const pencil_field *f, size_t n);
void set(const pencil_field *f, size_t n, double complex value);
/* The field of the reference files, exact in either precision. */
double complex real_wave(const int at[3]);
double complex numbered(const int at[3]);
void fill(const pencil_field *f, formula *value);
double complex as_stored(const pencil_field *f, double complex value);
/* Checks the rank's own points, and that the ghosts are as fill left them. */
int holds(const pencil_field *f, formula *value, double tolerance);
pencil_field new_field(pencil_grid g, int pencil, int type, const int ghosts[3], formula *value);
/* Its rows hold so many values, and its planes have one row to spare. */
pencil_field padded_field(pencil_grid g, int pencil, int type, size_t row, formula *value);
pencil_grid grid_of(int nx, int ny, int nz);
const char *reference_path(const char *name);
size_t slurp(const char *path, void *into, size_t room);

void test_transposes(pencil_grid g);
void test_started_transposes(void);
void test_moving_arrays(void);
void test_shared_memory(pencil_grid g);
void test_halos(void);
void test_transforms(void);
void test_bricks(int ranks, int pencil);
void test_padding(int nx);
void test_poisson(int type, int pencil, double tolerance);
void test_problems(void);
void test_formats(void);
void test_files(void);
