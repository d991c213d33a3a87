! Interfaces to tile. The routines are in libtile, so this module has no code to link, and a program
! built with another Fortran compiler needs only to compile this file.
module tile
    use, intrinsic :: iso_c_binding, only: c_double, c_float
    implicit none
    private :: c_double, c_float

    integer, parameter :: TILE_ERROR_SETTING = -1100
    integer, parameter :: TILE_ERROR_MEMORY = -1101
    integer, parameter :: TILE_ERROR_DEVICE = -1102
    integer, parameter :: TILE_ERROR_STATE = -1103
    integer, parameter :: TILE_ERROR_CALLBACK = -1104

    interface tile_potrf
        subroutine tile_spotrf(uplo, n, a, lda, info)
            import :: c_float
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            real(c_float), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_dpotrf(uplo, n, a, lda, info)
            import :: c_double
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            real(c_double), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_cpotrf(uplo, n, a, lda, info)
            import :: c_float
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            complex(c_float), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_zpotrf(uplo, n, a, lda, info)
            import :: c_double
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            complex(c_double), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
    end interface

    interface
        ! Changes a setting of this thread's context: call tile_set('TILE_MATH', 'emulated', info)
        subroutine tile_set(name, value, info)
            character(*), intent(in) :: name, value
            integer, intent(out) :: info
        end subroutine
        ! Why this thread's latest failed call failed.
        subroutine tile_error_message(message)
            character(*), intent(out) :: message
        end subroutine
    end interface
end module
