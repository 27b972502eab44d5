#define T real(mytype)
#define VALUES real_values
module pencil_d2d_real_shared
#include "shared.inc"
end module pencil_d2d_real_shared

#define T complex(mytype)
#define VALUES complex_values
module pencil_d2d_complex_shared
#include "shared.inc"
end module pencil_d2d_complex_shared

! What 2DECOMP&FFT lacks, on its meshes and in its precision: transposes between X and Z,
! arrays in shared memory, bricks, HDF5 and NumPy files, and Poisson solvers. See docs/from-2decomp.md.
module pencil_extras
  use decomp_2d_constants, only: mytype
  use pencil_d2d_c
  use pencil_d2d_mesh
  use pencil_d2d_plan
  use pencil_d2d_real_arrays
  use pencil_d2d_complex_arrays
  use pencil_d2d_real_shared
  use pencil_d2d_complex_shared
  use pencil_d2d_view, only: view
  use pencil_d2d_real_views
  use pencil_d2d_bricks
  use pencil_d2d_real_formats
  use pencil_d2d_complex_formats
  use pencil_d2d_xdmf
  implicit none
  private
  public :: transpose_x_to_z, transpose_x_to_z_start, transpose_x_to_z_wait, &
            transpose_z_to_x, transpose_z_to_x_start, transpose_z_to_x_wait, alloc_shared, free_shared, &
            brick, brick_of, brick_plan, write_field, read_field, xdmf_series

  integer, parameter, public :: POISSON_SPECTRAL = 0, POISSON_SECOND_ORDER = 1, POISSON_COMPACT = 2
  integer, parameter, public :: POISSON_PERIODIC = 0, POISSON_NEUMANN = 1, POISSON_DIRICHLET = 2, POISSON_FREE = 3

  ! Solves laplacian(u) - shift*u = f at a mesh's points, which are the centres of cells or their faces.
  type, public :: poisson_solver
    private
    type(mesh_plan) :: made
  contains
    procedure :: init, solve, set_wall, centres, finalize
  end type

contains

  ! boundaries is by side and then axis. istret and beta are Incompact3d's, and stretch y unless
  ! stretch_axis says otherwise. docs/poisson.md explains the rest.
  subroutine init(solver, ipencil, scheme, length, boundaries, shift, stretch_axis, istret, beta, faces, alpha, decomp, on_faces)
    class(poisson_solver), intent(inout) :: solver
    integer, intent(in) :: ipencil
    integer, intent(in), optional :: scheme, boundaries(2, 3), stretch_axis, istret
    real(mytype), intent(in), optional :: length(3), shift, beta, faces(:), alpha
    type(decomp_info), intent(in), optional :: decomp
    logical, intent(in), optional :: on_faces(3)
    real(c_double), allocatable, target :: wide_faces(:)
    type(poisson_config) :: config

    call begin_plan(solver%made, 'poisson_solver%init', ipencil, decomp)
    config%pencil = ipencil - 1
    config%stretch_axis = 1
    if (present(scheme)) config%scheme = scheme
    if (present(length)) config%length = length
    if (present(boundaries)) config%boundaries = boundaries
    if (present(shift)) config%shift = shift
    if (present(stretch_axis)) config%stretch_axis = stretch_axis - 1
    if (present(istret)) config%stretch_map = istret
    if (present(beta) .and. config%stretch_map /= 0) config%stretch_beta = beta
    if (present(alpha)) config%alpha = alpha
    if (present(on_faces)) config%on_faces = merge(1, 0, on_faces)
    if (present(faces)) then
      wide_faces = faces
      config%faces = c_loc(wide_faces)
      config%face_count = size(faces)
    end if
    call check(pencil_poisson_create(solver%made%grid, config, solver%made%plan))
  end subroutine

  ! Without f, u holds the source on entry.
  subroutine solve(solver, u, f)
    class(poisson_solver), intent(in) :: solver
    real(mytype), intent(inout), target :: u(:, :, :)
    real(mytype), intent(in), target, optional :: f(:, :, :)
    character(len=*), parameter :: caller = 'poisson_solver%solve'
    real(mytype), allocatable, target :: u_copy(:, :, :), f_copy(:, :, :)
    type(view) :: v
    type(field) :: solution, source

    if (solver%made%plan%id == 0) call fail(caller//': call init first')
    call view_or_copy(v, u, u_copy)
    solution = field_of(caller, 'u', v, solver%made%ipencil, solver%made%mesh)
    if (present(f)) call view_or_copy(v, f, f_copy)
    source = field_of(caller, 'f', v, solver%made%ipencil, solver%made%mesh)
    call check(pencil_poisson_solve(solver%made%plan, solution, source))
    call copy_back(u, u_copy)
  end subroutine

  ! side is 1 for the low end and 2 for the high one. All ranks give the whole wall.
  subroutine set_wall(solver, axis, side, values)
    class(poisson_solver), intent(in) :: solver
    integer, intent(in) :: axis, side
    real(mytype), intent(in) :: values(:, :)
    character(len=*), parameter :: caller = 'poisson_solver%set_wall'
    integer :: cells(2)

    call check_pencil(caller, axis)
    cells = pack(mesh_size(solver%made%mesh), [1, 2, 3] /= axis)
    if (any(shape(values) /= cells)) call fail(caller//': the values are '//text(shape(values))//', but the wall is '//text(cells))
    call check(pencil_poisson_set_wall(solver%made%plan, axis - 1, side - 1, real(values, c_double), size(values, kind=c_size_t)))
  end subroutine

  ! The coordinates of all the points along an axis.
  function centres(solver, axis)
    class(poisson_solver), intent(in) :: solver
    integer, intent(in) :: axis
    real(mytype), allocatable :: centres(:)
    real(c_double), allocatable :: wide(:)
    integer :: n(3)

    call check_pencil('poisson_solver%centres', axis)
    n = mesh_size(solver%made%mesh)
    allocate (wide(n(axis)))
    call check(pencil_poisson_centres(solver%made%plan, axis - 1, wide, size(wide, kind=c_size_t)))
    centres = real(wide, mytype)
  end function

  subroutine finalize(solver)
    class(poisson_solver), intent(inout) :: solver

    call end_plan(solver%made)
  end subroutine
end module pencil_extras
