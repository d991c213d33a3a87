! The generic interfaces in four precisions, LAPACK's argument numbers, and a caller with no module.
program test_fortran
    use tile
    implicit none
    integer, parameter :: n = 50, lda = 53
    real :: s(lda, n)
    double precision :: d(lda, n)
    complex :: c(lda, n)
    complex(kind(1d0)) :: z(lda, n), phase(lda, n)
    character(100) :: message
    integer :: i, j, info

    info = -1 ! so that every bit of it must be written
    call tile_set('TILE_MIN_N', '0   ', info)
    call tile_set('TILE_NB', '8', info)
    call expect(info == 0, 'tile_set')
    call tile_set('TILE_NB', 'huge', info)
    call tile_error_message(message)
    call expect(info == TILE_ERROR_SETTING .and. index(message, 'TILE_NB') == 1, 'a bad setting')

    ! min(i, j) has a factor of ones, and phases carry over to the factor.
    d = reshape([((min(i, j), i = 1, lda), j = 1, n)], [lda, n])
    phase = reshape([(((0d0, 1d0)**(i - j), i = 1, lda), j = 1, n)], [lda, n])
    s = real(d)
    z = d * phase
    c = cmplx(z)
    info = -1
    call tile_potrf('L', n, s, lda, info)
    call expect(info == 0 .and. all([(all(abs(s(j:n, j) - 1) < 1e-5), j = 1, n)]), 'single')
    call tile_potrf('Upper', n, c, lda, info)
    call expect(info == 0 .and. all([(all(abs(c(:j, j) - phase(:j, j)) < 1e-5), j = 1, n)]), 'complex')
    call tile_potrf('l', n, z, lda, info)
    call expect(info == 0 .and. all([(all(abs(z(j:n, j) - phase(j:n, j)) < 1d-13), j = 1, n)]), 'z')

    call tile_dpotrf('X', n, d, lda, info)
    call expect(info == -1, 'uplo')
    call tile_dpotrf('L', -1, d, lda, info)
    call expect(info == -2, 'n')
    call tile_dpotrf('L', n, d, n - 1, info)
    call expect(info == -4, 'lda')

    d(30, 30) = 29
    call factor_without_module(n, d, lda, info)
    call expect(info == 30 .and. all(abs(d(:29, 29) - 1) < 1d-13), 'a zero pivot')

    call solves_and_inverses()
    call work_with_a_factor()
    call batches()
    call vectors()
    call contexts()
    call resident_matrices()
    call bands_and_blocks()
    call in_a_stream()
contains
    ! The inverse of min(i, j) is tridiagonal, and its determinant is 1.
    subroutine solves_and_inverses()
        double precision :: b(n, 2), x(n, 2), unused(1), logdet
        complex(kind(1d0)) :: zb(n, 1), zx(n, 1), z_unused(1)
        real :: s_unused(1)
        complex :: c_unused(1)
        integer :: iter

        d = reshape([((min(i, j), i = 1, lda), j = 1, n)], [lda, n])
        z = d * phase
        b = d(:n, [3, 7])
        zb = z(:n, [5])
        call tile_dsposv('L', n, 2, d, lda, b, n, x, n, unused, s_unused, iter, info)
        call expect(info == 0 .and. iter >= 0 .and. abs(x(3, 1) - 1) + abs(x(6, 2)) < 1d-11, 'dsposv')
        call tile_zcposv('U', n, 1, z, lda, zb, n, zx, n, z_unused, c_unused, unused, iter, info)
        call expect(info == 0 .and. abs(zx(5, 1) - 1) + abs(zx(6, 1)) < 1d-11, 'zcposv')
        call tile_posv('U', n, 1, z, lda, zb, n, info)
        call expect(info == 0 .and. all(abs(zb - zx) < 1d-11), 'posv')
        call tile_potrf('L', n, d, lda, info)
        call tile_potrs('L', n, 2, d, lda, b, n, info)
        call expect(info == 0 .and. all(abs(b - x) < 1d-11), 'potrs')
        call tile_potrs('L', n, 2, d, lda, b, n - 1, info)
        call expect(info == -7, 'ldb')
        call tile_logdet('L', n, 2 * d, lda, logdet, info)
        call expect(info == 0 .and. abs(logdet - n * log(4d0)) < 1d-11, 'logdet')

        s = real(d)
        call tile_potri('L', n, d, lda, info)
        call expect(info == 0 .and. all(abs(d(9:11, 9) - [2, -1, 0]) < 1d-11), 'potri')
        call tile_trtri('L', 'Unit', n, s, lda, info)
        call tile_lauum('L', n, s, lda, info)
        call expect(info == 0 .and. all(abs(s(9:11, 9) - [2, -1, 0]) < 1e-5), 'trtri and lauum')
        call tile_trtri('L', '?', n, s, lda, info)
        call expect(info == -2, 'diag')
    end subroutine

    ! The factor of min(i, j) is a triangle of ones, which sums, and whose inverse takes differences.
    subroutine work_with_a_factor()
        double precision :: a(n, n), g(n, n), b(n, 1), unused(1), norm, rcond
        integer :: piv(n), no_integers(1), rank

        a = reshape([((min(i, j), i = 1, n), j = 1, n)], [n, n])
        d(:n, :) = a
        call tile_lansy('1', 'L', n, d, lda, norm, info)
        call expect(info == 0 .and. nint(norm) == n * (n + 1) / 2, 'lansy')
        call tile_potrf('L', 20, d, lda, info)
        call tile_potrf_extend('L', 20, n - 20, d, lda, info)
        call expect(info == 0 .and. all(abs(d(n, :) - 1) < 1d-12), 'extend')
        call tile_pocon('L', n, d, lda, norm, rcond, unused, no_integers, info)
        call expect(info == 0 .and. abs(4 * norm * rcond - 1) < 0.05d0, 'pocon')

        b = 1
        call tile_trmm('L', 'L', 'N', 'N', n, 1, 2d0, d, lda, b, n, info)
        call expect(info == 0 .and. abs(b(7, 1) - 14) < 1d-12, 'trmm')
        call tile_trtrs('L', 'N', 'N', n, 1, d, lda, b, n, info)
        call tile_trsm('L', 'L', 'N', 'N', n, 1, 0.5d0, d, lda, b, n, info)
        call expect(info == 0 .and. abs(b(1, 1) - 1) + sum(abs(b(2:, 1))) < 1d-11, 'trtrs and trsm')
        call tile_trsm('L', 'L', 'N', 'N', n, 1, 1d0, d, n - 1, b, n, info)
        call expect(info == -9, 'the lda of trsm')

        b = 1
        g = a
        call tile_syrk('L', 'N', n, 1, 3d0, b, n, 2d0, g, n, info)
        call expect(info == 0 .and. abs(g(9, 4) - 11) < 1d-12, 'syrk')
        call tile_potrf_update('L', n, 1, d, lda, b, n, info)
        call expect(info == 0 .and. abs(d(n, 1)**2 - 2) < 1d-12, 'update')
        call tile_potrf_downdate('L', n, 1, d, lda, b, n, info)
        g = a
        call tile_sygst(1, 'L', n, g, n, d, lda, info)
        call expect(info == 0 .and. all(abs(g(9:10, 9) - [1, 0]) < 1d-11), 'downdate and sygst')
        ! The gradient of log det A by the factor is 2 I here, and by A it is the inverse.
        g = 2 * g
        call tile_potrf_adjoint('L', n, d, lda, g, n, info)
        call expect(info == 0 .and. all(abs(g(9:11, 9) - [2, -1, 0]) < 1d-10), 'adjoint')
        piv = -1
        rank = -1
        call tile_pstrf('L', n, a, n, piv, rank, -1d0, unused, info)
        call expect(info == 0 .and. rank == n .and. piv(1) == n, 'pstrf')
    end subroutine

    subroutine batches()
        use, intrinsic :: iso_c_binding, only: c_loc, c_ptr
        double precision, target :: a(2, 2, 2), b(2, 1, 2)
        double precision :: logdets(2)
        type(c_ptr) :: as(2)
        integer :: infos(2)

        a = reshape([4, 2, 0, 5, 1, 1, 0, 1], shape(a))
        b = reshape([6, 7, 12, 14], shape(b))
        call tile_potrf_strided_batched('L', 2, a, 2, 4, infos, 2, info)
        call expect(info == 0 .and. all(infos == [0, 2]), 'strided potrf')
        call tile_potrs_strided_batched('L', 2, 1, a, 2, 0, b, 2, 2, 2, info)
        call expect(info == 0 .and. all(abs(b(2, 1, :) - [1, 2]) < 1d-14), 'strided potrs')
        a(:, :, 2) = reshape([1, 0, 0, 4], [2, 2])
        call tile_dpotrf_batched('L', 2, [c_loc(a(1, 1, 2))], 2, infos, 1, info)
        call tile_dpotrs_batched('L', 2, 1, [c_loc(a(1, 1, 2))], 2, [c_loc(b(1, 1, 2))], 2, 1, info)
        call expect(info == 0 .and. abs(b(2, 1, 2) - 0.5d0) < 1d-14, 'lists')
        call tile_logdet_strided_batched('L', 2, a, 2, 4, logdets, 2, info)
        call expect(info == 0 .and. all(abs(logdets - log([16d0, 4d0])) < 1d-14), 'batched logdet')
        b = reshape([2, 3, 1, 4], shape(b))
        call tile_trsm_strided_batched('L', 'L', 'N', 'N', 2, 1, 2d0, a, 2, 4, b, 2, 2, 2, info)
        call expect(info == 0 .and. all(abs(b(2, 1, :) - [2, 4]) < 1d-14), 'batched trsm')
        call tile_potri_strided_batched('L', 2, a, 2, 4, infos, 2, info)
        call expect(info == 0 .and. all(abs(a(2, 2, :) - 0.25d0) < 1d-14), 'batched potri')
        a = reshape([4, 2, 0, 5, 9, 7, 7, 7], shape(a))
        b = reshape([6, 7, 18, 7], shape(b))
        as = [c_loc(a(1, 1, 1)), c_loc(a(1, 1, 2))]
        call tile_dpotrf_vbatched('L', [2, 1], as, [2, 1], infos, 2, info)
        call tile_dpotrs_vbatched('L', [2, 1], 1, as, [2, 1], [c_loc(b(1, 1, 1)), c_loc(b(1, 1, 2))], &
            [2, 1], 2, info)
        call expect(info == 0 .and. all(abs(b(1, 1, :) - [1, 2]) < 1d-14), 'mixed sizes')
    end subroutine

    ! This second difference is the inverse of min(i, j), and its determinant is 1.
    subroutine bands_and_blocks()
        double precision :: ab(2, n), b(n), logdet, a(1, 1, n - 1), e(1, 1, n - 2), f(1, 1, n - 1), t(1, 1)

        ab(1, :) = 2
        ab(1, n) = 1
        ab(2, :) = -1
        b = 0
        b(n) = 1
        call tile_pbsv('L', n, 1, 1, ab, 2, b, n, info)
        call expect(info == 0 .and. abs(b(7) - 7) < 1d-11, 'pbsv')
        call tile_dpblogdet('L', n, 1, ab, 2, logdet, info)
        call expect(info == 0 .and. abs(logdet) < 1d-12, 'pblogdet')
        call tile_pbtri('L', n, 1, ab, 2, info)
        call expect(info == 0 .and. all(abs(ab(:, 9) - 9) < 1d-11), 'pbtri')
        call tile_dpbtrf('L', n, 1, ab, 1, info)
        call expect(info == -5, 'ldab')

        a = 2
        e = -1
        f = 0
        f(1, 1, n - 1) = -1
        t = 1
        call tile_potrf_arrow('L', n - 1, 1, 1, a, 1, e, 1, f, 1, t, 1, info)
        call tile_potri_arrow('L', n - 1, 1, 1, a, 1, e, 1, f, 1, t, 1, info)
        call expect(info == 0 .and. abs(f(1, 1, 5) - 5) + abs(t(1, 1) - n) < 1d-10, 'blocks')
    end subroutine

    subroutine vectors()
        complex :: b(n)

        d = reshape([((min(i, j), i = 1, lda), j = 1, n)], [lda, n])
        c = cmplx(d * phase)
        b = c(:n, 5)
        call tile_posv('L', n, 1, c, lda, b, n, info)
        call expect(info == 0 .and. abs(b(5) - 1) + abs(b(6)) < 1e-3, 'posv with a vector')
        call tile_trmm('L', 'L', 'N', 'N', n, 1, (1., 0.), c, lda, b, n, info)
        call expect(info == 0 .and. all(abs(b(5:) - c(5:n, 5)) < 1e-3), 'trmm with a vector')
        call tile_potrs('L', n, 1, c, lda, b, n - 1, info)
        call expect(info == -7, 'the ldb of a vector')
    end subroutine

    subroutine contexts()
        use, intrinsic :: iso_c_binding, only: c_associated, c_size_t
        type(tile_context) :: own, current, replaced
        integer(c_size_t) :: available, total
        integer :: devices

        call tile_context_create(own, info)
        call tile_context_set(own, 'TILE_DEVICES ', 'host', info)
        call tile_device_count(own, devices)
        call expect(info == 0 .and. devices == 0, 'a context with no device')
        call tile_context_get(current, 'TILE_NB', message, info)
        call expect(info == 0 .and. message == '8', 'a setting of the current context')
        call tile_device_name(own, TILE_DEVICE_HOST, message, info)
        call tile_device_memory(current, 1, available, total, info)
        call expect(info == 0 .and. message == 'host' .and. total > 0, 'names and memory')
        call tile_context_use(own, replaced)
        call tile_lauum('L', n, s, lda, info)
        call tile_last_run(message)
        call expect(index(message, 'slauum n=50 devices=host') == 1, 'a call in a context')
        call tile_context_use(replaced, current)
        call expect(c_associated(current%handle, own%handle), 'the replaced context')
        call tile_context_destroy(own)
        call expect(.not. c_associated(own%handle), 'a destroyed context')
    end subroutine

    subroutine resident_matrices()
        external :: fill_with_minima, refuse_to_fill
        type(tile_matrix) :: m
        double precision :: b(n), x(n, 1), corner(2, 2), logdet
        integer :: order, iter

        call tile_matrix_create(m, 'd', 'L', -1, info)
        call expect(info == -4, 'the order of a tile_matrix')
        call tile_matrix_create_reserved(m, 'd', 'L', n - 1, n, info)
        call tile_matrix_fill(m, refuse_to_fill, info)
        call expect(info == TILE_ERROR_CALLBACK, 'a fill that fails')
        call tile_matrix_fill(m, fill_with_minima, info)
        call tile_matrix_read_block(m, 9, 3, 2, 2, corner, 2, info)
        call expect(info == 0 .and. all(nint(corner(2, :)) == [3, 4]), 'blocks count from 1')
        call tile_matrix_extend(m, 1, [(dble(j), j = 1, n)], 1, info)
        call tile_matrix_order(m, order)
        call expect(info == 0 .and. order == n, 'extend')
        b = [(min(i, 7), i = 1, n)]
        iter = -1
        call tile_matrix_posv_mixed(m, 1, b, n, x, n, iter, info)
        call expect(info == 0 .and. iter >= 0 .and. abs(x(7, 1) - 1) < 1d-11, 'posv_mixed')
        call tile_matrix_potrs(m, 1, b, n, info)
        call expect(info == TILE_ERROR_STATE, 'a solve with no factor')
        call tile_matrix_potrf(m, info)
        call tile_matrix_trsm(m, 'L', 'N', 1, b, n, info)
        call tile_matrix_logdet(m, logdet, info)
        call expect(info == 0 .and. abs(logdet) + abs(b(7) - 1) + abs(b(8)) < 1d-11, 'a resident factor')
        call tile_matrix_destroy(m)
    end subroutine

    ! The example device_arrays.f90 shows such calls on a GPU.
    subroutine in_a_stream()
        use, intrinsic :: iso_c_binding, only: c_int, c_intptr_t
        integer(c_intptr_t), parameter :: stream = 0
        integer(c_int) :: result
        double precision :: b(n)

        call tile_posv_async('L', n, 1, d, lda, b, n, result, stream, info)
        call tile_error_message(message)
        call expect(info == -4 .and. index(message, 'device') > 0, 'a host array in a stream')
        call tile_dpotrf_async('L', 0, d, lda, result, stream, info)
        call expect(info == -5, 'a result in host memory')
    end subroutine

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop what
    end subroutine
end program

subroutine fill_with_minima(row, col, rows, cols, block, ld, info)
    implicit none
    integer, intent(in) :: row, col, rows, cols, ld
    double precision, intent(out) :: block(ld, cols)
    integer, intent(out) :: info
    integer :: i, j

    block(:rows, :) = reshape([((min(i, j), i = row, row + rows - 1), j = col, col + cols - 1)], [rows, cols])
    info = 0
end subroutine

subroutine refuse_to_fill(row, col, rows, cols, block, ld, info)
    implicit none
    integer, intent(in) :: row, col, rows, cols, ld
    double precision, intent(out) :: block(ld, cols)
    integer, intent(out) :: info

    call fill_with_minima(row, col, rows, cols, block, ld, info)
    info = 3
end subroutine
