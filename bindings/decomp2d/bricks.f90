! Moves arrays between the program's own boxes and pencils. pencil_extras exports it.
module pencil_d2d_bricks
  use decomp_2d_constants, only: mytype
  use decomp_2d_mpi
  use pencil_d2d_c
  use pencil_d2d_mesh
  use pencil_d2d_plan
  use pencil_d2d_view
  use pencil_d2d_real_views
  use pencil_d2d_complex_views
  implicit none
  private
  public :: brick_of

  ! Points at an array, or a section of one, that holds a box of the mesh.
  type, public :: brick
    private
    type(c_brick) :: described
    integer :: values = 0
  end type

  ! The array is a pointer so that the compiler demands a target. first is the global index of its first point.
  interface brick_of
    module procedure real_brick, complex_brick
  end interface

  type, public :: brick_plan
    private
    type(mesh_plan) :: made
  contains
    procedure :: init, finalize
    procedure, nopass :: wait
    procedure, private :: from_real, from_complex, to_real, to_complex
    procedure, private :: start_from_real, start_from_complex, start_to_real, start_to_complex
    generic :: from_bricks => from_real, from_complex
    generic :: to_bricks => to_real, to_complex
    generic :: from_bricks_start => start_from_real, start_from_complex
    generic :: to_bricks_start => start_to_real, start_to_complex
  end type

  character(len=*), parameter :: caller = 'brick_plan'

contains

  type(brick) function real_brick(array, first)
    real(mytype), pointer, intent(in) :: array(:, :, :)
    integer, intent(in) :: first(3)

    real_brick = brick_at(view_in_place('brick_of', array), first)
  end function

  type(brick) function complex_brick(array, first)
    complex(mytype), pointer, intent(in) :: array(:, :, :)
    integer, intent(in) :: first(3)

    complex_brick = brick_at(view_in_place('brick_of', array), first)
  end function

  type(brick) function brick_at(v, first)
    type(view), intent(in) :: v
    integer, intent(in) :: first(3)

    brick_at = brick(c_brick(first - 1, first - 1 + v%extent, v%data, v%count, pitch=v%pitch), v%values)
  end function

  subroutine init(plan, ipencil, bricks, decomp)
    class(brick_plan), intent(inout) :: plan
    integer, intent(in) :: ipencil
    type(brick), intent(in) :: bricks(:)
    type(decomp_info), intent(in), optional :: decomp
    type(c_brick), allocatable :: described(:)
    integer :: own_values, values, ierror

    call begin_plan(plan%made, 'brick_plan%init', ipencil, decomp)
    ! A rank that has no bricks learns their type from the others.
    own_values = max(real_values, maxval(bricks%values))
    call MPI_Allreduce(own_values, values, 1, MPI_INTEGER, MPI_MAX, decomp_2d_comm, ierror)
    call describe(bricks, values, described)
    call check(pencil_bricks_create(plan%made%grid, ipencil - 1, values, described, size(bricks, kind=c_size_t), plan%made%plan))
  end subroutine

  subroutine describe(bricks, values, described)
    type(brick), intent(in) :: bricks(:)
    integer, intent(in) :: values
    type(c_brick), allocatable, intent(out) :: described(:)

    if (any(bricks%values /= values .and. bricks%values /= 0)) call fail(caller//': real and complex arrays are mixed')
    allocate (described(size(bricks)))
    described(:) = bricks%described
  end subroutine

  ! It blocks unless there is a request.
  subroutine move(plan, to_bricks, bricks, v, request)
    class(brick_plan), intent(in) :: plan
    logical, intent(in) :: to_bricks
    type(brick), intent(in) :: bricks(:)
    type(view), intent(in) :: v
    integer, intent(out), optional :: request
    type(c_brick), allocatable :: described(:)
    type(field) :: array
    type(handle) :: started
    integer(c_size_t) :: count

    if (plan%made%plan%id == 0) call fail(caller//': call init first')
    call describe(bricks, v%values, described)
    count = size(bricks)
    array = field_of(caller, 'var', v, plan%made%ipencil, plan%made%mesh)
    if (to_bricks .and. present(request)) then
      call check(pencil_to_bricks_start(plan%made%plan, described, count, array, started))
    else if (to_bricks) then
      call check(pencil_to_bricks(plan%made%plan, described, count, array))
    else if (present(request)) then
      call check(pencil_from_bricks_start(plan%made%plan, array, described, count, started))
    else
      call check(pencil_from_bricks(plan%made%plan, array, described, count))
    end if
    if (present(request)) request = started%id
  end subroutine

  subroutine from_real(plan, bricks, var)
    class(brick_plan), intent(in) :: plan
    type(brick), intent(in) :: bricks(:)
    real(mytype), intent(inout), target :: var(:, :, :)

    call move(plan, .false., bricks, view_in_place(caller, var))
  end subroutine

  subroutine from_complex(plan, bricks, var)
    class(brick_plan), intent(in) :: plan
    type(brick), intent(in) :: bricks(:)
    complex(mytype), intent(inout), target :: var(:, :, :)

    call move(plan, .false., bricks, view_in_place(caller, var))
  end subroutine

  subroutine to_real(plan, var, bricks)
    class(brick_plan), intent(in) :: plan
    real(mytype), intent(in), target :: var(:, :, :)
    type(brick), intent(in) :: bricks(:)

    call move(plan, .true., bricks, view_in_place(caller, var))
  end subroutine

  subroutine to_complex(plan, var, bricks)
    class(brick_plan), intent(in) :: plan
    complex(mytype), intent(in), target :: var(:, :, :)
    type(brick), intent(in) :: bricks(:)

    call move(plan, .true., bricks, view_in_place(caller, var))
  end subroutine

  subroutine start_from_real(plan, request, bricks, var)
    class(brick_plan), intent(in) :: plan
    integer, intent(out) :: request
    type(brick), intent(in) :: bricks(:)
    real(mytype), pointer, intent(in) :: var(:, :, :)

    call move(plan, .false., bricks, view_in_place(caller, var), request)
  end subroutine

  subroutine start_from_complex(plan, request, bricks, var)
    class(brick_plan), intent(in) :: plan
    integer, intent(out) :: request
    type(brick), intent(in) :: bricks(:)
    complex(mytype), pointer, intent(in) :: var(:, :, :)

    call move(plan, .false., bricks, view_in_place(caller, var), request)
  end subroutine

  subroutine start_to_real(plan, request, var, bricks)
    class(brick_plan), intent(in) :: plan
    integer, intent(out) :: request
    real(mytype), pointer, intent(in) :: var(:, :, :)
    type(brick), intent(in) :: bricks(:)

    call move(plan, .true., bricks, view_in_place(caller, var), request)
  end subroutine

  subroutine start_to_complex(plan, request, var, bricks)
    class(brick_plan), intent(in) :: plan
    integer, intent(out) :: request
    complex(mytype), pointer, intent(in) :: var(:, :, :)
    type(brick), intent(in) :: bricks(:)

    call move(plan, .true., bricks, view_in_place(caller, var), request)
  end subroutine

  subroutine wait(request)
    integer, intent(in) :: request
    type(handle) :: started

    started%id = request
    call check(pencil_wait(started))
  end subroutine

  subroutine finalize(plan)
    class(brick_plan), intent(inout) :: plan

    call end_plan(plan%made)
  end subroutine
end module pencil_d2d_bricks
