! What the plans of pencil_extras have in common.
module pencil_d2d_plan
  use pencil_d2d_c
  use pencil_d2d_mesh
  implicit none
  private
  public :: begin_plan, end_plan

  ! A plan for one pencil of a mesh. It has a grid of its own, and so outlasts the caller's decomp_info.
  type, public :: mesh_plan
    type(handle) :: grid, plan
    type(decomp_info) :: mesh
    integer :: ipencil = 1
  end type

contains

  ! Sets all but the plan itself, which the caller then makes on the grid.
  subroutine begin_plan(p, caller, ipencil, decomp)
    type(mesh_plan), intent(inout) :: p
    character(len=*), intent(in) :: caller
    integer, intent(in) :: ipencil
    type(decomp_info), intent(in), optional :: decomp
    type(own_box) :: own

    if (p%plan%id /= 0) call fail(caller//' was called twice; call finalize in between')
    own = box_of(caller, ipencil, decomp)
    p%ipencil = ipencil
    call decomp_info_init(own%global(1), own%global(2), own%global(3), p%mesh)
    p%grid = new_grid(own%global)
  end subroutine

  subroutine end_plan(p)
    type(mesh_plan), intent(inout) :: p

    if (p%plan%id == 0) return
    call check_unless_freed(pencil_grid_free(p%grid)) ! and with it the plan
    call decomp_info_finalize(p%mesh)
    p%plan = handle()
  end subroutine
end module pencil_d2d_plan
