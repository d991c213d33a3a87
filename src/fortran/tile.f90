! Interfaces to tile. The routines are in libtile, so this module has no code to link, and a program
! built with another Fortran compiler needs only to compile this file.
module tile
    use, intrinsic :: iso_c_binding, only: c_double, c_float, c_ptr
    implicit none
    private :: c_double, c_float, c_ptr

    integer, parameter :: TILE_ERROR_SETTING = -1100
    integer, parameter :: TILE_ERROR_MEMORY = -1101
    integer, parameter :: TILE_ERROR_DEVICE = -1102
    integer, parameter :: TILE_ERROR_STATE = -1103
    integer, parameter :: TILE_ERROR_CALLBACK = -1104
    integer, parameter :: TILE_ERROR_COMMUNICATION = -1105

    ! potrf, lauum and potri take the same arguments.
    abstract interface
        subroutine s_in_place(uplo, n, a, lda, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            real(c_float), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine d_in_place(uplo, n, a, lda, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            real(c_double), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine c_in_place(uplo, n, a, lda, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            complex(c_float), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine z_in_place(uplo, n, a, lda, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            complex(c_double), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
    end interface
    private :: s_in_place, d_in_place, c_in_place, z_in_place
    procedure(s_in_place) :: tile_spotrf, tile_slauum, tile_spotri
    procedure(d_in_place) :: tile_dpotrf, tile_dlauum, tile_dpotri
    procedure(c_in_place) :: tile_cpotrf, tile_clauum, tile_cpotri
    procedure(z_in_place) :: tile_zpotrf, tile_zlauum, tile_zpotri

    interface tile_potrf
        procedure tile_spotrf, tile_dpotrf, tile_cpotrf, tile_zpotrf
    end interface
    interface tile_lauum
        procedure tile_slauum, tile_dlauum, tile_clauum, tile_zlauum
    end interface
    interface tile_potri
        procedure tile_spotri, tile_dpotri, tile_cpotri, tile_zpotri
    end interface

    interface tile_potrs
        subroutine tile_spotrs(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            real(c_float), intent(in) :: a(lda, *)
            real(c_float), intent(inout) :: b(ldb, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_dpotrs(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            real(c_double), intent(in) :: a(lda, *)
            real(c_double), intent(inout) :: b(ldb, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_cpotrs(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            complex(c_float), intent(in) :: a(lda, *)
            complex(c_float), intent(inout) :: b(ldb, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_zpotrs(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            complex(c_double), intent(in) :: a(lda, *)
            complex(c_double), intent(inout) :: b(ldb, *)
            integer, intent(out) :: info
        end subroutine
    end interface

    interface tile_posv
        subroutine tile_sposv(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            real(c_float), intent(inout) :: a(lda, *), b(ldb, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_dposv(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            real(c_double), intent(inout) :: a(lda, *), b(ldb, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_cposv(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            complex(c_float), intent(inout) :: a(lda, *), b(ldb, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_zposv(uplo, n, nrhs, a, lda, b, ldb, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb
            complex(c_double), intent(inout) :: a(lda, *), b(ldb, *)
            integer, intent(out) :: info
        end subroutine
    end interface

    interface tile_trtri
        subroutine tile_strtri(uplo, diag, n, a, lda, info)
            import
            character, intent(in) :: uplo, diag
            integer, intent(in) :: n, lda
            real(c_float), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_dtrtri(uplo, diag, n, a, lda, info)
            import
            character, intent(in) :: uplo, diag
            integer, intent(in) :: n, lda
            real(c_double), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_ctrtri(uplo, diag, n, a, lda, info)
            import
            character, intent(in) :: uplo, diag
            integer, intent(in) :: n, lda
            complex(c_float), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_ztrtri(uplo, diag, n, a, lda, info)
            import
            character, intent(in) :: uplo, diag
            integer, intent(in) :: n, lda
            complex(c_double), intent(inout) :: a(lda, *)
            integer, intent(out) :: info
        end subroutine
    end interface

    interface tile_logdet
        subroutine tile_slogdet(uplo, n, a, lda, logdet, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            real(c_float), intent(in) :: a(lda, *)
            real(c_double), intent(out) :: logdet
            integer, intent(out) :: info
        end subroutine
        subroutine tile_dlogdet(uplo, n, a, lda, logdet, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            real(c_double), intent(in) :: a(lda, *)
            real(c_double), intent(out) :: logdet
            integer, intent(out) :: info
        end subroutine
        subroutine tile_clogdet(uplo, n, a, lda, logdet, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            complex(c_float), intent(in) :: a(lda, *)
            real(c_double), intent(out) :: logdet
            integer, intent(out) :: info
        end subroutine
        subroutine tile_zlogdet(uplo, n, a, lda, logdet, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda
            complex(c_double), intent(in) :: a(lda, *)
            real(c_double), intent(out) :: logdet
            integer, intent(out) :: info
        end subroutine
    end interface

    interface tile_potrf_strided_batched
        subroutine tile_spotrf_strided_batched(uplo, n, a, lda, stride, infos, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda, stride, count
            real(c_float), intent(inout) :: a(lda, n, *)
            integer, intent(out) :: infos(*), info
        end subroutine
        subroutine tile_dpotrf_strided_batched(uplo, n, a, lda, stride, infos, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda, stride, count
            real(c_double), intent(inout) :: a(lda, n, *)
            integer, intent(out) :: infos(*), info
        end subroutine
        subroutine tile_cpotrf_strided_batched(uplo, n, a, lda, stride, infos, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda, stride, count
            complex(c_float), intent(inout) :: a(lda, n, *)
            integer, intent(out) :: infos(*), info
        end subroutine
        subroutine tile_zpotrf_strided_batched(uplo, n, a, lda, stride, infos, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda, stride, count
            complex(c_double), intent(inout) :: a(lda, n, *)
            integer, intent(out) :: infos(*), info
        end subroutine
    end interface

    interface tile_potrs_strided_batched
        subroutine tile_spotrs_strided_batched(uplo, n, nrhs, a, lda, stride_a, b, ldb, &
                stride_b, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, stride_a, ldb, stride_b, count
            real(c_float), intent(in) :: a(lda, n, *)
            real(c_float), intent(inout) :: b(ldb, nrhs, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_dpotrs_strided_batched(uplo, n, nrhs, a, lda, stride_a, b, ldb, &
                stride_b, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, stride_a, ldb, stride_b, count
            real(c_double), intent(in) :: a(lda, n, *)
            real(c_double), intent(inout) :: b(ldb, nrhs, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_cpotrs_strided_batched(uplo, n, nrhs, a, lda, stride_a, b, ldb, &
                stride_b, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, stride_a, ldb, stride_b, count
            complex(c_float), intent(in) :: a(lda, n, *)
            complex(c_float), intent(inout) :: b(ldb, nrhs, *)
            integer, intent(out) :: info
        end subroutine
        subroutine tile_zpotrs_strided_batched(uplo, n, nrhs, a, lda, stride_a, b, ldb, &
                stride_b, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, stride_a, ldb, stride_b, count
            complex(c_double), intent(in) :: a(lda, n, *)
            complex(c_double), intent(inout) :: b(ldb, nrhs, *)
            integer, intent(out) :: info
        end subroutine
    end interface

    ! Lists hold C addresses, which have no type to choose a precision by.
    abstract interface
        subroutine potrf_listed(uplo, n, a, lda, infos, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, lda, count
            type(c_ptr), intent(in) :: a(*)
            integer, intent(out) :: infos(*), info
        end subroutine
        subroutine potrs_listed(uplo, n, nrhs, a, lda, b, ldb, count, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb, count
            type(c_ptr), intent(in) :: a(*), b(*)
            integer, intent(out) :: info
        end subroutine
    end interface
    private :: potrf_listed, potrs_listed
    procedure(potrf_listed) :: tile_spotrf_batched, tile_dpotrf_batched, &
        tile_cpotrf_batched, tile_zpotrf_batched
    procedure(potrs_listed) :: tile_spotrs_batched, tile_dpotrs_batched, &
        tile_cpotrs_batched, tile_zpotrs_batched

    interface
        subroutine tile_dsposv(uplo, n, nrhs, a, lda, b, ldb, x, ldx, work, swork, iter, info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb, ldx
            real(c_double), intent(inout) :: a(lda, *), x(ldx, *), work(*)
            real(c_double), intent(in) :: b(ldb, *)
            real(c_float), intent(inout) :: swork(*)
            integer, intent(out) :: iter, info
        end subroutine
        subroutine tile_zcposv(uplo, n, nrhs, a, lda, b, ldb, x, ldx, work, swork, rwork, iter, &
                info)
            import
            character, intent(in) :: uplo
            integer, intent(in) :: n, nrhs, lda, ldb, ldx
            complex(c_double), intent(inout) :: a(lda, *), x(ldx, *), work(*)
            complex(c_double), intent(in) :: b(ldb, *)
            complex(c_float), intent(inout) :: swork(*)
            real(c_double), intent(inout) :: rwork(*)
            integer, intent(out) :: iter, info
        end subroutine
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
